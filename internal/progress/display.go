package progress

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/gpusoak/gpusoak/internal/counter"
	"github.com/gpusoak/gpusoak/internal/report"
	"github.com/gpusoak/gpusoak/internal/result"
	"github.com/gpusoak/gpusoak/internal/units"
)

// Display shows progress. On a terminal it redraws a few lines in place. Elsewhere it prints them now and
// then, and less often as the hours go by.
type Display struct {
	w             io.Writer
	columns, rows int // 0 if w is no terminal
	drawn         int
	began, due    time.Time
	warned        string
}

// NewDisplay writes to w, which is a terminal of the given size or, with zeros, none.
func NewDisplay(w io.Writer, columns, rows int) *Display {
	return &Display{w: w, columns: columns, rows: rows, began: time.Now(), due: time.Now().Add(15 * time.Second)}
}

// Show brings the display up to date with a run. A terminal keeps a line only for what did not pass.
func (d *Display) Show(s Status) {
	for i, c := range s.News {
		if d.columns == 0 || c.Verdict != result.Pass {
			d.print(fmt.Sprintf("[%d/%d] %-12s %s, driver %s, CUDA %s, %s on %s",
				s.Done-len(s.News)+i+1, s.Cells, c.Verdict, c.Title, c.Driver, c.CUDA, c.GPU, c.Host))
		}
	}
	d.Live(Lines(s, max(d.rows/2, 8))...)
}

// Warn prints a line, unless it was the last warning too.
func (d *Display) Warn(line string) {
	if line != d.warned {
		d.warned = line
		d.print(line)
	}
}

func (d *Display) print(line string) {
	d.Clear()
	fmt.Fprintln(d.w, report.Printable(line))
}

// Live replaces the lines that change.
func (d *Display) Live(lines ...string) {
	if d.columns == 0 {
		if time.Now().After(d.due) {
			d.due = time.Now().Add(min(time.Since(d.began), 10*time.Minute))
			for _, line := range lines {
				d.print(line)
			}
		}
		return
	}
	frame := d.erase()
	for _, line := range lines {
		runes := []rune(report.Printable(line))
		frame += string(runes[:min(len(runes), d.columns-1)]) + "\n" // a line that wraps could not be erased
	}
	d.drawn = len(lines)
	fmt.Fprint(d.w, frame)
}

// Clear removes the lines that change.
func (d *Display) Clear() { fmt.Fprint(d.w, d.erase()) }

func (d *Display) erase() (codes string) {
	if d.drawn > 0 {
		codes, d.drawn = fmt.Sprintf("\x1b[%dA\r\x1b[J", d.drawn), 0
	}
	return codes
}

// Lines sums a run up, and gives a line to each of at most that many running cells.
func Lines(s Status, most int) []string {
	summary := fmt.Sprintf("%s of %s done after %s", units.Count(int64(s.Done)), units.Plural(s.Cells, "cell"),
		units.SecondsOf(time.Since(s.Started).Round(time.Second)))
	var tally []string
	for _, verdict := range slices.Backward(result.Verdicts) {
		if n := s.Verdicts[verdict]; n > 0 {
			tally = append(tally, fmt.Sprint(units.Count(int64(n)), " ", verdict))
		}
	}
	if len(tally) > 0 {
		summary += ": " + strings.Join(tally, ", ")
	}
	if s.Done == s.Cells && len(s.Running) > 0 {
		summary += "; running some again to be sure"
	}
	if s.Simulated {
		summary += " (simulated)"
	}
	lines := []string{summary}
	for i, p := range s.Running {
		if i == most {
			return append(lines, fmt.Sprintf("  and %s more", units.Count(int64(len(s.Running)-most))))
		}
		lines = append(lines, "  "+Line(p))
	}
	return lines
}

// Line says how far one soak has come, and what is growing in it.
func Line(p result.Progress) string {
	const width = 10
	if p.WaitingFor != "" {
		return fmt.Sprintf("%s on %s waits for %s", p.Title, p.Host, p.WaitingFor)
	}
	filled := min(max(int(p.Done*width), 0), width)
	line := fmt.Sprintf("%s%s %3.0f%% %s on %s: %s iterations", strings.Repeat("█", filled), strings.Repeat("░", width-filled),
		100*p.Done, p.Title, p.Host, units.Count(p.Iterations))
	var rising []string
	for _, s := range p.Series {
		if c, ok := counter.Named(s.Name); ok && s.Shape == "ramp" && !c.Falls {
			rising = append(rising, fmt.Sprintf("%s +%s/%s", s.Name, counter.Amount(s.Unit, s.Slope.Value), s.Slope.Per))
		}
	}
	if len(rising) > 0 {
		return line + ", " + strings.Join(rising[:min(len(rising), 2)], ", ")
	} else if len(p.Series) > 0 {
		return line + ", nothing rising"
	}
	return line
}
