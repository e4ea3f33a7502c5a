package webpage

import (
	"bytes"
	"context"
	"html/template"
	"math"
	"slices"

	"github.com/gpusoak/gpusoak/internal/archive"
	"github.com/gpusoak/gpusoak/internal/chart"
	"github.com/gpusoak/gpusoak/internal/counter"
	"github.com/gpusoak/gpusoak/internal/result"
	"github.com/gpusoak/gpusoak/internal/samples"
)

// painter draws charts as finely as the size of the page allows.
type painter struct{ large, small int } // columns

func painterFor(entries int) painter {
	if entries <= 150 {
		return painter{480, 160}
	}
	return painter{240, 64}
}

// figure is one series, with its chart if there are samples.
type figure struct {
	result.Series
	Noun     string
	Across   string
	Baseline *result.Series
	Plot     template.HTML
}

// gallery is the charts of a cell or a log.
type gallery struct {
	Leading, Others, Gauges []figure
	Overlaid                bool
	Problem                 string // why there are no charts
}

func (p painter) figure(plot chart.Plot, large bool) figure {
	if plot.Columns, plot.Small = p.small, !large; large {
		plot.Columns = p.large
	}
	c, _ := counter.Named(plot.Name)
	f := figure{Series: plot.Series, Noun: c.Noun, Across: plot.Across(), Plot: template.HTML(plot.SVG())}
	if plot.Baseline != nil && plot.Baseline.Shape != "" {
		f.Baseline = &plot.Baseline.Series
	}
	return f
}

// recording is a cell with the samples of the attempt that decided it.
type recording struct {
	*result.Cell
	table   *samples.Table // empty if there are none
	path    string
	problem string
}

// record reads the samples. Whatever goes wrong costs only the charts, and is said in their place.
func record(ctx context.Context, run archive.Run, c *result.Cell) recording {
	r := recording{Cell: c, table: &samples.Table{}, path: decidingPath(c)}
	if r.path == "" || len(c.Series) == 0 {
		return r
	}
	var data []byte
	err := ctx.Err()
	if err == nil {
		data, err = run.Samples(ctx, r.path)
	}
	var table *samples.Table
	if err == nil {
		table, err = samples.Read(bytes.NewReader(data))
	}
	switch {
	case err == nil:
		r.table = table
	case ctx.Err() != nil:
		r.problem = "This report had room or time to chart only its worst cells. To draw this one: gpusoak report " + run.ID + " --output cell.html --chart " + c.ID
	default:
		r.problem = "There are no charts: " + err.Error()
	}
	return r
}

// decidingPath finds the attempt that a cell's measurements come from. A rerun may follow it.
func decidingPath(c *result.Cell) string {
	path, best := "", -1
	for _, a := range c.Attempts {
		spans := func(s result.Series) bool {
			return s.SpanSeconds != nil && math.Abs(*s.SpanSeconds-float64(a.Seconds)) < 0.001
		}
		likeness := 0
		for _, alike := range []bool{a.Iterations == c.Iterations, a.Ending == c.Ending, a.Host == c.Host, slices.ContainsFunc(c.Series, spans)} {
			if alike {
				likeness++
			}
		}
		if a.Path != "" && likeness >= best {
			path, best = a.Path, likeness
		}
	}
	return path
}

// leading names the series that tell a cell's story: those of its findings, or else those in doubt. A
// fault with neither is shown against the first series, which says how much memory was in use.
func leading(c *result.Cell) []string {
	const mostInDoubt = 2
	var names []string
	for _, f := range c.Findings {
		if f.Counter != "" {
			names = append(names, f.Counter)
		}
	}
	for _, s := range c.Series {
		if s.Verdict == result.Inconclusive && c.Verdict == result.Inconclusive && len(names) < mostInDoubt {
			names = append(names, s.Name)
		}
	}
	if len(names) == 0 && c.Verdict == result.Fault && len(c.Series) > 0 {
		names = append(names, c.Series[0].Name)
	}
	return names
}

var gauges = []string{counter.Temperature, counter.Power, counter.SMClock}

// gallery draws every series of a recording, over those of a baseline if there is one.
func (p painter) gallery(r recording, baseline *recording, large []string) gallery {
	g := gallery{Problem: r.problem, Overlaid: baseline != nil}
	for _, s := range worstFirst(r.Series, func(s result.Series) result.Verdict { return s.Verdict }) {
		if slices.Contains(large, s.Name) {
			g.Leading = append(g.Leading, p.figure(r.plot(s.Name, baseline), true))
		} else {
			g.Others = append(g.Others, p.figure(r.plot(s.Name, baseline), false))
		}
	}
	for _, name := range gauges {
		if f := p.figure(r.plot(name, baseline), false); f.Plot != "" {
			g.Gauges = append(g.Gauges, f)
		}
	}
	return g
}

func (r recording) plot(name string, baseline *recording) chart.Plot {
	plot := chart.Plot{Trace: chart.Of(r.table, r.Cell, name)}
	if baseline != nil {
		plot.Baseline = new(plot.Alike(baseline.table, baseline.Cell))
	}
	return plot
}

// glimpse is the small chart beside a finding.
func (p painter) glimpse(r recording, baseline *recording, name string) figure {
	if name == "" && len(r.Series) > 0 {
		name = r.Series[0].Name
	}
	return p.figure(r.plot(name, baseline), false)
}

func worstFirst[T any](items []T, verdict func(T) result.Verdict) []T {
	return slices.SortedStableFunc(slices.Values(items), func(a, b T) int { return verdict(b).Severity() - verdict(a).Severity() })
}
