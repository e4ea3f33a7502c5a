package report

import (
	"fmt"
	"io"
	"strings"

	"github.com/gpusoak/gpusoak/internal/counter"
	"github.com/gpusoak/gpusoak/internal/list"
	"github.com/gpusoak/gpusoak/internal/result"
	"github.com/gpusoak/gpusoak/internal/units"
)

// CellText writes one soak: its verdict, every series, and what else was seen.
func CellText(w io.Writer, s *result.Soak, style Style) error {
	p := newPage(style)
	p.simulated(s.Simulated)
	p.conclude(s.Verdict, false, Sentence(s.Cell))
	for _, f := range s.Findings {
		if !strings.Contains(s.Reason, f.Summary) {
			p.item(2, span{text: "-"}, "It also "+f.Summary)
		}
	}
	p.say(0, extent(s.Cell))
	p.series(s.Series)
	p.gap()
	for _, n := range Notes(s.Measurements) {
		p.note(n.Label+":", n.Text)
	}
	if len(s.Attempts) > 1 {
		for _, a := range s.Attempts {
			p.note(fmt.Sprintf("Attempt %d:", a.Number), fmt.Sprintf("%s on %s: %s", a.Verdict, a.Host, a.Reason))
		}
	}
	p.replay(0, s.Replay)
	return p.flush(w)
}

// Sentence joins a cell's title to its reason. That of a pass or a finding is a predicate; others may not be.
func Sentence(c result.Cell) string {
	if c.Verdict == result.Pass || len(c.Findings) > 0 && strings.HasPrefix(c.Reason, c.Findings[0].Summary) {
		return c.Title + " " + c.Reason
	}
	return c.Title + ": " + c.Reason
}

func extent(c result.Cell) string {
	text := units.Plural(int(c.Iterations), "iteration")
	if n := len(c.Attempts); n == 1 {
		text += " in " + c.Attempts[0].Seconds.String()
	}
	if c.Driver != "" {
		text += " with " + Place(c.Cell)
	}
	return text
}

func (p *page) note(label, text string) {
	if text != "" {
		p.item(0, span{label, bold}, text)
	}
}

// SeriesText writes the table of series alone.
func SeriesText(w io.Writer, series []result.Series, style Style) error {
	p := newPage(style)
	p.series(series)
	return p.flush(w)
}

func (p *page) series(all []result.Series) {
	if len(all) == 0 {
		return
	}
	// The unit of the slopes moves to the heading if they all share it.
	pers := distinct(all, func(s result.Series) string { return s.Slope.Per })
	slopes := "slope (95%)"
	if len(pers) == 1 {
		slopes = "slope per " + pers[0] + " (95%)"
	}
	t := table{header("series", "verdict", "shape", "first → last", slopes)}
	for _, s := range all {
		slope := SlopeText(s)
		if len(pers) > 1 {
			slope += " per " + s.Slope.Per
		}
		t = append(t, append([]span{{text: s.Name}, verdictSpan(s.Verdict)}, toned(plain, s.Shape, counter.Amount(s.Unit, s.First)+" → "+counter.Amount(s.Unit, s.Last), slope)...))
	}
	p.gap()
	p.table(t)
	var undecided []result.Series
	for _, s := range all {
		if s.Verdict == result.Inconclusive && s.Reason != "" {
			undecided = append(undecided, s)
		}
	}
	for _, same := range list.GroupBy(undecided, func(s result.Series) string { return s.Reason }) {
		p.item(2, span{text: "-"}, units.Some(distinct(same, func(s result.Series) string { return s.Name }))+": "+same[0].Reason)
	}
}

// SlopeText gives the interval in the unit of the slope, and leaves it out when there is no doubt.
func SlopeText(s result.Series) string {
	text, scale := counter.Amount(s.Unit, s.Slope.Value), 1.0
	if s.Unit == counter.Bytes {
		scale, _ = units.ByteScale(s.Slope.Value)
	}
	if s.Slope.Low == s.Slope.High {
		return text
	}
	return fmt.Sprintf("%s (%s to %s)", text, units.Number(s.Slope.Low/scale), units.Number(s.Slope.High/scale))
}
