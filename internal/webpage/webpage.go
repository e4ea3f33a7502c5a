// Package webpage writes runs, decisions, logs and the index of nights as HTML. Each page is one file that
// needs no network. All markup is made here, by html/template; the script only unpacks, filters and shows it.
package webpage

import (
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"fmt"
	"html/template"
	"io"
	"net/url"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/gpusoak/gpusoak/internal/chart"
	"github.com/gpusoak/gpusoak/internal/counter"
	"github.com/gpusoak/gpusoak/internal/report"
	"github.com/gpusoak/gpusoak/internal/result"
	"github.com/gpusoak/gpusoak/internal/units"
)

var (
	//go:embed assets/*.html
	markup embed.FS
	//go:embed assets/page.css
	pageStyle string
	//go:embed assets/page.js
	script string
)

// templates are parsed on first use, since most commands write no page.
var templates = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("").Funcs(template.FuncMap{
		"amount":    counter.Amount,
		"count":     units.Count,
		"join":      func(words []string) string { return strings.Join(words, ", ") },
		"place":     report.Place,
		"plural":    units.Plural,
		"sentence":  capitalised,
		"simulated": func() string { return report.Simulated },
		"slope":     report.SlopeText,
		"untested":  report.Untested,
		"waived":    report.Waived,
		"when":      func(t time.Time) string { return t.UTC().Format("2 Jan 2006, 15:04 UTC") },
		"cellLink":  cellLink,
		"runLink":   runLink,
	}).ParseFS(markup, "assets/*.html"))
})

// frame is what every page has around its body.
type frame struct {
	Title     string
	Subject   string // names the run, in the bar at the top
	Simulated bool
	Root      string // the way to the top of the store, if the page lies in it
	Body      template.HTML
	Packed    packed
}

// write puts the named template inside the frame.
func (f frame) write(w io.Writer, name string, view any) (err error) {
	if f.Body, err = render(name, view); err != nil {
		return err
	}
	if f.Simulated {
		f.Title = "SIMULATED " + f.Title
	}
	style := pageStyle + chart.Style
	return templates().ExecuteTemplate(w, "frame", struct {
		frame
		Policy string
		Style  template.CSS
		Script template.JS
	}{f, fmt.Sprintf("default-src 'none'; style-src %s; script-src %s; img-src data:; base-uri 'none'; form-action 'none'", hash(style), hash(script)),
		template.CSS(style), template.JS(script)})
}

func hash(source string) string {
	sum := sha256.Sum256([]byte(source))
	return "'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
}

func render(name string, view any) (template.HTML, error) {
	var out strings.Builder
	err := templates().ExecuteTemplate(&out, name, view)
	return template.HTML(out.String()), err
}

func cellLink(id string) string { return "#cell=" + url.QueryEscape(id) }

func findingLink(n int) string { return "#finding=" + strconv.Itoa(n) }

func runLink(root, id string) string { return root + "runs/" + url.PathEscape(id) + "/report.html" }

// capitalised begins a sentence with a capital, unless its first word is a name such as async-copy.
func capitalised(text string) string {
	word, _, _ := strings.Cut(text, " ")
	if word == "" || strings.Trim(word, "abcdefghijklmnopqrstuvwxyz;,") != "" {
		return text
	}
	return strings.ToUpper(text[:1]) + text[1:]
}

// lead heads a page with its verdict, or with a ruling in a verdict's colour.
type lead struct {
	Word   string
	Tone   result.Verdict
	Reason string
}

func leadOf(v result.Verdict, reason string) lead {
	if rest, ok := strings.CutPrefix(reason, string(v)+" in "); ok {
		reason = "in " + rest
	}
	return lead{capitalised(string(v)), v, reason}
}
