package ticket

import (
	"fmt"
	"io"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/gpusoak/gpusoak/internal/report"
	"github.com/gpusoak/gpusoak/internal/result"
)

// Text writes a decision for a terminal, with the ruling last.
func Text(w io.Writer, d *result.Decision, style report.Style) error {
	return decisionSheet(d).text(w, style)
}

// BisectionText does the same for a bisection.
func BisectionText(w io.Writer, b *result.Bisection, style report.Style) error {
	return bisectionSheet(b).text(w, style)
}

func (s *sheet) text(w io.Writer, style report.Style) error {
	var text strings.Builder
	width := 100
	if style.Width > 0 {
		width = max(style.Width, 40)
	}
	for _, i := range append(s.warnings, s.facts...) {
		text.WriteString(hang(i.label, i.text, width))
	}
	if len(s.table) > 0 {
		text.WriteString("\n" + report.Aligned(s.table))
	}
	for _, section := range s.sections {
		text.WriteString("\n" + section.heading + "\n")
		for _, i := range section.items {
			if text.WriteString(hang("  -", i.text, width)); i.replay != "" {
				text.WriteString("    replay: " + report.Printable(i.replay) + "\n")
			}
		}
	}
	_, err := io.WriteString(w, text.String()+"\n"+hang(s.title+":", s.reason, width))
	return err
}

// hang wraps text beside a label.
func hang(label, text string, width int) string {
	lines, margin := []string{label}, strings.Repeat(" ", len(label))
	for i, word := range strings.Fields(report.Printable(text)) {
		if i > 0 && utf8.RuneCountInString(lines[len(lines)-1]+word) >= width {
			lines = append(lines, margin)
		}
		lines[len(lines)-1] += " " + word
	}
	return strings.Join(lines, "\n") + "\n"
}

// Markdown writes a decision for a change ticket, with the ruling first.
func Markdown(w io.Writer, d *result.Decision) error {
	s := decisionSheet(d)
	blocks := []string{"# " + report.EscapeMarkdown(fmt.Sprintf("%s: driver %s against %s", s.title, d.Candidate.Driver, d.Baseline.Driver)) + "\n"}
	for _, i := range s.warnings {
		blocks = append(blocks, "> **"+i.label+"** "+report.EscapeMarkdown(i.text)+"\n")
	}
	blocks = append(blocks, report.EscapeMarkdown(s.reason)+"\n", markdownList(s.facts))
	if len(s.table) > 0 {
		blocks = append(blocks, report.MarkdownTable(s.table))
	}
	for _, section := range s.sections {
		blocks = append(blocks, "## "+section.heading+"\n", markdownList(section.items))
	}
	_, err := io.WriteString(w, strings.Join(blocks, "\n"))
	return err
}

func markdownList(items []item) string {
	var text strings.Builder
	for _, i := range items {
		if text.WriteString("- "); i.label != "" {
			text.WriteString("**" + i.label + "** ")
		}
		if text.WriteString(report.EscapeMarkdown(i.text) + "\n"); i.replay != "" {
			for line := range strings.Lines(report.MarkdownBlock(i.replay)) {
				text.WriteString("  " + line)
			}
		}
	}
	return text.String()
}

// JUnit writes a case for each pair and one for each gap. The suite is green exactly when the decision is a go.
func JUnit(w io.Writer, d *result.Decision) error {
	class := "gpusoak.qualify"
	if d.Simulated {
		class = "gpusoak.SIMULATED.qualify"
	}
	suite := report.JUnitSuite{Name: class + "." + d.Name, Started: d.Decided, Ended: d.Decided}
	for _, p := range [][2]string{
		{"id", d.ID}, {"decision", string(d.Decision)}, {"baseline", d.Baseline.Driver}, {"candidate", d.Candidate.Driver},
		{"simulated", strconv.FormatBool(d.Simulated)}, {"userspace_only", strconv.FormatBool(d.UserspaceOnly)},
	} {
		suite.Properties = append(suite.Properties, report.JUnitProperty{Name: p[0], Value: p[1]})
	}
	verdicts := map[result.Outcome]result.Verdict{
		result.Regressed: result.Fault, result.Unresolved: result.Inconclusive, result.Fixed: result.Pass, result.Unchanged: result.Pass,
	}
	for _, p := range d.Pairs {
		message := p.Title + " " + p.Reason
		suite.Cases = append(suite.Cases, report.JUnitCase{
			Class: class + "." + p.Scenario, Name: fmt.Sprintf("%s, CUDA %s, %s", p.Title, p.CUDA, p.GPU), Verdict: verdicts[p.Outcome],
			Message: message, Text: message + "\n" + strings.Join(p.CandidateCells, "\n"),
		})
	}
	for i, gap := range d.Gaps {
		suite.Cases = append(suite.Cases, report.JUnitCase{Class: class, Name: fmt.Sprint("coverage ", i+1), Verdict: result.Inconclusive, Message: gap})
	}
	return suite.Write(w)
}
