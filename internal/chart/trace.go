// Package chart draws a series with its fit as SVG, for a page or as a file of its own.
package chart

import (
	"math"
	"slices"

	"github.com/gpusoak/gpusoak/internal/counter"
	"github.com/gpusoak/gpusoak/internal/judge"
	"github.com/gpusoak/gpusoak/internal/result"
	"github.com/gpusoak/gpusoak/internal/samples"
	"github.com/gpusoak/gpusoak/internal/slope"
)

// Trace is a series, its points, and what happened along the way.
type Trace struct {
	result.Series           // a gauge has no Shape, and so no fit
	X, Y          []float64 // X counts what Slope.Per names; a Y of NaN is a gap
	Rests         []float64
	Failure       *float64
	Judged        *Span // the part that the slope describes, if that is not all of it
}

// Span is a part of an axis.
type Span struct{ From, To float64 }

// Of finds a series or a gauge of a cell in the samples of the attempt that decided it. The trace has no
// points if they do not hold it.
func Of(t *samples.Table, c *result.Cell, name string) Trace { return along(t, c, name, "") }

// Alike finds the same series in another cell, and lays it along t's axis. It has no fit if it was judged
// along another, as when only one of the two got past its first iteration.
func (t Trace) Alike(table *samples.Table, c *result.Cell) Trace {
	return along(table, c, t.Name, t.Slope.Per)
}

// Across names what the horizontal axis shows.
func (t Trace) Across() string {
	if t.Slope.Per == result.PerSecond {
		return "time"
	}
	return t.Slope.Per
}

func along(t *samples.Table, c *result.Cell, name, per string) Trace {
	trace := Trace{Series: result.Series{Name: name, Slope: result.Slope{Per: result.PerSecond}}, Y: t.Column(name)}
	if judged, ok := c.SeriesOf(name); ok {
		trace.Series = judged
	} else if len(c.Series) > 0 {
		trace.Slope.Per = c.Series[0].Slope.Per
	}
	if per != "" && per != trace.Slope.Per {
		trace.Series = result.Series{Name: name, Unit: trace.Unit, Slope: result.Slope{Per: per}}
	}
	if name == judge.Speed {
		trace.Y = speeds(t)
	}
	if trace.X = axisOf(t, trace.Slope.Per); len(trace.X) == 0 || len(trace.X) != len(trace.Y) {
		return Trace{Series: trace.Series}
	}
	if last := len(trace.X) - 1; name == counter.HandlesFree { // it is counted only at the ends
		trace.X, trace.Y = []float64{trace.X[0], trace.X[last]}, []float64{trace.Y[0], trace.Y[last]}
		return trace
	}
	for i := 1; i < len(t.Phase); i++ {
		if t.Phase[i] == samples.Rest && t.Phase[i-1] != samples.Rest {
			trace.Rests = append(trace.Rests, trace.X[i])
		}
	}
	if c.Ending == result.Faulted || c.Ending == result.HostDown {
		trace.Failure = new(trace.X[len(trace.X)-1])
		if len(c.Findings) > 0 && c.Findings[0].Iteration != nil && trace.Slope.Per == result.PerIteration {
			*trace.Failure = float64(*c.Findings[0].Iteration)
		}
	}
	return trace
}

func axisOf(t *samples.Table, per string) []float64 {
	switch per {
	case result.PerIteration:
		return t.Iteration
	case result.PerSecond:
		return t.Seconds
	}
	x := make([]float64, t.Len())
	for i := range x {
		x[i] = float64(i)
	}
	return x
}

// speeds gives every row the rate at which the load came to the latest checkpoint, rests left out.
func speeds(t *samples.Table) []float64 {
	if t.Seconds == nil || t.Iteration == nil {
		return nil
	}
	rates := make([]float64, len(t.Seconds))
	rate, took, from := math.NaN(), 0.0, 0
	for i := range rates {
		if i > 0 && (t.Phase == nil || t.Phase[i] != samples.Rest) {
			took += max(0, t.Seconds[i]-t.Seconds[i-1])
		}
		if done := t.Iteration[i] - t.Iteration[from]; done > 0 && (t.Phase == nil || t.Phase[i] == samples.Checkpoint) && took != 0 {
			rate, took, from = done/took, 0, i
		}
		rates[i] = rate
	}
	return rates
}

// finite also refuses what no counter holds, so that differences stay in range.
func finite(v float64) bool { return math.Abs(v) < 1e100 }

func (t Trace) read(i int) bool { return finite(t.X[i]) && finite(t.Y[i]) }

// first is the index of the first point, or -1.
func (t Trace) first() int {
	for i := range min(len(t.X), len(t.Y)) {
		if t.read(i) {
			return i
		}
	}
	return -1
}

// points counts the rows that were read. A gauge is read on only some.
func (t Trace) points() (n int) {
	for i := range t.X {
		if t.read(i) {
			n++
		}
	}
	return n
}

// extent is the box around the points.
func (t Trace) extent() (x, y Span) {
	x, y = nowhere, nowhere
	for i := range t.X {
		if t.read(i) {
			x, y = x.with(t.X[i]), y.with(t.Y[i])
		}
	}
	return x, y
}

var nowhere = Span{math.Inf(1), math.Inf(-1)}

func (s Span) with(v float64) Span {
	if v < s.From {
		s.From = v
	}
	if v > s.To {
		s.To = v
	}
	return s
}

func (s Span) length() float64 { return s.To - s.From }

// at places a moment on the trace's axis.
func (t Trace) at(m *result.Moment) (float64, bool) {
	switch {
	case m == nil || t.Slope.Per == result.PerSample:
		return 0, false
	case t.Slope.Per == result.PerIteration:
		return float64(m.Iteration), true
	}
	return m.Seconds, true
}

// fitted is where a slope is drawn: over a span, through a level at the middle of it.
type fitted struct {
	Span
	level float64
}

// fit lays the judge's slope through the points. A result keeps no intercept, so the line is put where
// it splits the points in two, or under them for a sawtooth, whose slope is that of its troughs.
func (t Trace) fit(all Span) (fitted, bool) {
	f := fitted{Span: all}
	if t.Judged != nil {
		f.Span = *t.Judged
	}
	for _, m := range []*result.Moment{t.WarmUp, t.Onset} {
		if x, ok := t.at(m); ok {
			f.From = max(f.From, x)
		}
	}
	share := 0.5
	switch slope.Shape(t.Shape) {
	case "":
		return f, false
	case slope.Sawtooth:
		share = 0.02
	case slope.Plateau, slope.Step: // the slope is that of the level at which it ended
		f.From = f.To - f.length()/4
	}
	var levels []float64
	const enough = 1000
	stride, seen := 1+t.points()/enough, 0
	for i := range t.X {
		if !t.read(i) || t.X[i] < f.From || t.X[i] > f.To {
			continue
		}
		if seen++; seen%stride == 0 {
			levels = append(levels, t.Y[i]-t.Slope.Value*(t.X[i]-(f.From+f.To)/2))
		}
	}
	if len(levels) < 3 || f.length() <= 0 {
		return f, false
	}
	slices.Sort(levels)
	f.level = levels[int(share*float64(len(levels)))]
	return f, true
}

// thin picks the points to draw: in each of so many columns the lowest and the highest, so that no peak
// is lost, and the two ends. A -1 among them is a gap: more than a column, and far more rows than usual,
// with no reading.
func (t Trace) thin(x Span, columns int) []int {
	var kept []int
	keep := func(rows ...int) {
		for _, i := range rows {
			if len(kept) == 0 || kept[len(kept)-1] != i {
				kept = append(kept, i)
			}
		}
	}
	start, unusual := t.first(), 5*len(t.X)/t.points()
	columnOf := func(i int) int { return int((t.X[i] - x.From) / x.length() * float64(columns)) }
	low, high, last := start, start, start
	keep(start)
	for i := start + 1; i < len(t.X); i++ {
		if !t.read(i) {
			continue
		}
		if step := columnOf(i) - columnOf(last); step != 0 {
			keep(min(low, high), max(low, high))
			if i-last > unusual && step > 1 {
				keep(last, -1, i)
			}
			low, high = i, i
		} else if t.Y[i] < t.Y[low] {
			low = i
		} else if t.Y[i] > t.Y[high] {
			high = i
		}
		last = i
	}
	keep(min(low, high), max(low, high), last)
	return kept
}
