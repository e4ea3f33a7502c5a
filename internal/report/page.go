// Package report presents results, plans and fleets: as text for a terminal, Markdown, CSV and JUnit XML.
// It also holds the wording that these share with the web pages.
package report

import (
	"io"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/gpusoak/gpusoak/internal/list"
	"github.com/gpusoak/gpusoak/internal/result"
	"github.com/gpusoak/gpusoak/internal/units"
)

// Style fits text to a terminal. Colour only repeats what the words say.
type Style struct {
	Color bool
	Width int // at which sentences wrap; 0 means 100
}

// tone is the parameter of an ANSI colour sequence.
type tone string

const (
	plain  tone = ""
	bold   tone = "1"
	faint  tone = "2"
	red    tone = "1;31"
	green  tone = "32"
	yellow tone = "33"
)

// span is text in one tone. All text reaches the page as spans, which is where it is made harmless.
type span struct {
	text string
	tone tone
}

func (s span) width() int { return utf8.RuneCountInString(s.text) }

// verdictSpan puts findings in capitals, so that they stand out without colour.
func verdictSpan(v result.Verdict) span {
	switch {
	case v.IsFinding():
		return span{strings.ToUpper(string(v)), red}
	case v == result.Pass:
		return span{string(v), green}
	case v == result.Skipped:
		return span{string(v), faint}
	default:
		return span{string(v), yellow}
	}
}

// Printable replaces what could move a terminal's cursor or reorder its text, rune for rune. Names and
// reasons come from other machines.
func Printable(text string) string {
	return strings.Map(func(r rune) rune {
		switch {
		case unicode.IsSpace(r):
			return ' '
		case unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r):
			return unicode.ReplacementChar
		}
		return r
	}, text)
}

// page collects text, so that it is written in one piece.
type page struct {
	Style
	text strings.Builder
}

func newPage(style Style) *page {
	const usual, narrowest = 100, 40
	if style.Width <= 0 {
		style.Width = usual
	}
	style.Width = max(style.Width, narrowest)
	return &page{Style: style}
}

func (p *page) flush(w io.Writer) error {
	_, err := io.WriteString(w, p.text.String())
	return err
}

func (p *page) line(spans ...span) {
	var line strings.Builder
	for _, s := range spans {
		if text := Printable(s.text); p.Color && s.tone != plain && text != "" {
			line.WriteString("\x1b[" + string(s.tone) + "m" + text + "\x1b[0m")
		} else {
			line.WriteString(text)
		}
	}
	p.text.WriteString(strings.TrimRight(line.String(), " ") + "\n")
}

// gap parts two sections by one empty line.
func (p *page) gap() {
	if text := p.text.String(); text != "" && !strings.HasSuffix(text, "\n\n") {
		p.line()
	}
}

func (p *page) heading(text string) {
	p.gap()
	p.line(span{text, bold})
}

func spaces(n int) span { return span{text: strings.Repeat(" ", max(0, n))} }

// item writes a label and wraps text beside it.
func (p *page) item(indent int, label span, text string) {
	lead := []span{spaces(indent), label}
	margin := indent + label.width()
	if label.text != "" {
		lead, margin = append(lead, spaces(1)), margin+1
	}
	for _, line := range wrap(strings.Fields(text), " ", p.Width-margin) {
		p.line(append(lead, span{text: line})...)
		lead = []span{spaces(margin)}
	}
}

func (p *page) say(indent int, text string) { p.item(indent, span{}, text) }

// replay is never wrapped, so that it can be pasted.
func (p *page) replay(indent int, command string) {
	if command != "" {
		p.line(spaces(indent), span{"replay: ", faint}, span{text: command})
	}
}

func (p *page) simulated(is bool) {
	if is {
		p.item(0, span{"SIMULATED:", yellow}, Simulated)
	}
}

// wrap joins words into at least one line. A word longer than width has a line to itself.
func wrap(words []string, space string, width int) []string {
	lines := []string{""}
	for _, word := range words {
		switch last := &lines[len(lines)-1]; {
		case *last == "":
			*last = word
		case utf8.RuneCountInString(*last+space+word) <= width:
			*last += space + word
		default:
			lines = append(lines, word)
		}
	}
	return lines
}

func count(n int) string { return units.Count(int64(n)) }

// distinct lists the values of key that are not empty, each once.
func distinct[T any](items []T, key func(T) string) []string {
	var values []string
	for _, group := range list.GroupBy(items, key) {
		if value := key(group[0]); value != "" {
			values = append(values, value)
		}
	}
	return values
}
