package history

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/gpusoak/gpusoak/internal/report"
	"github.com/gpusoak/gpusoak/internal/result"
	"github.com/gpusoak/gpusoak/internal/units"
)

const legend = ". pass   L leak   F fault   ? inconclusive   ! error   - not run"

var marks = map[result.Verdict]string{result.Pass: ".", result.Leak: "L", result.Fault: "F", result.Inconclusive: "?", result.Error: "!"}

// Text writes a row for each cell with a mark for each run, and then the findings, new ones first.
func (h History) Text(w io.Writer, _ report.Style) error {
	if len(h.Runs) == 0 {
		_, err := fmt.Fprintln(w, "No run has ended yet.")
		return err
	}
	var text strings.Builder
	if h.Simulated {
		text.WriteString("SIMULATED: no real GPU or driver is involved.\n")
	}
	fmt.Fprintf(&text, "%s, from %s to %s\n\n", units.Plural(len(h.Runs), "run"), h.Runs[0].RunID, h.Runs[len(h.Runs)-1].RunID)
	rows := [][]string{{"CELL", "DRIVER", "CUDA", "GPU", "OLDEST TO LATEST"}}
	for _, l := range h.Cells {
		rows = append(rows, []string{l.Title, l.Driver, l.CUDA, l.GPU, h.strip(l)})
	}
	text.WriteString(report.Aligned(rows))
	text.WriteString("\n" + legend + "\n")
	for _, status := range []result.Status{result.New, result.Persisting, result.Gone} {
		heading := "\n" + strings.ToUpper(string(status[:1])) + string(status[1:]) + "\n"
		for _, l := range h.Cells {
			for _, e := range l.Findings {
				if e.Status == status {
					fmt.Fprintf(&text, "%s  %s %s\n    CUDA %s on %s; %s\n", heading, l.Title, e.Summary, l.CUDA, l.GPU, e.story())
					heading = ""
				}
			}
		}
	}
	lines := strings.Split(text.String(), "\n")
	for i, line := range lines {
		lines[i] = report.Printable(line)
	}
	_, err := io.WriteString(w, strings.Join(lines, "\n"))
	return err
}

func (h History) strip(l *Line) string {
	strip := slices.Repeat([]string{"-"}, len(h.Runs))
	for _, p := range l.Points {
		if mark, ok := marks[p.Verdict]; ok {
			strip[slices.IndexFunc(h.Runs, func(r Run) bool { return r.RunID == p.RunID })] = mark
		}
	}
	return strings.Join(strip, "")
}

func (e *Episode) story() string {
	story := "first seen in " + e.FirstRun
	var changed []string
	for _, c := range e.Changed {
		changed = append(changed, fmt.Sprintf("%s %s → %s", c.What, units.Some(c.Before), units.Some(c.After)))
	}
	switch {
	case e.Changed == nil:
		story += ", with no earlier result to compare"
	case len(changed) == 0:
		story += ", though nothing that is recorded had changed"
	default:
		story += ", after a change of " + strings.Join(changed, "; ")
	}
	if e.GoneIn != "" {
		story += "; gone in " + e.GoneIn
	}
	return story
}
