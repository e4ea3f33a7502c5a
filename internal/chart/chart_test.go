package chart

import (
	"bytes"
	"encoding/xml"
	"math"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/gpusoak/gpusoak/internal/cell"
	"github.com/gpusoak/gpusoak/internal/counter"
	"github.com/gpusoak/gpusoak/internal/judge"
	"github.com/gpusoak/gpusoak/internal/result"
	"github.com/gpusoak/gpusoak/internal/samples"
)

func traceOf(n int, y func(i int) float64) Trace {
	var t Trace
	for i := range n {
		t.X, t.Y = append(t.X, float64(i)), append(t.Y, y(i))
	}
	return t
}

func TestThinningKeepsPeaksAndEnds(t *testing.T) {
	const n, columns = 5000, 50
	rapid.Check(t, func(t *rapid.T) {
		peak, dip := rapid.IntRange(0, n-1).Draw(t, "peak"), rapid.IntRange(0, n-1).Draw(t, "dip")
		trace := traceOf(n, func(i int) float64 { return float64(i + i%7) })
		trace.Y[peak] += 200 // far from the highest of the series, but the highest of its column
		trace.Y[dip] -= 400
		kept := trace.thin(Span{0, n - 1}, columns)
		for _, i := range []int{0, peak, dip, n - 1} {
			if !slices.Contains(kept, i) {
				t.Fatalf("row %d is lost", i)
			}
		}
		if len(kept) > 2*columns+4 || !slices.IsSorted(kept) {
			t.Fatalf("kept %v", kept)
		}
	})
}

func TestOnlyAnUnusualSilenceBreaksTheLine(t *testing.T) {
	gauge := traceOf(1000, func(i int) float64 {
		if i%20 != 0 || i > 400 && i < 700 {
			return math.NaN()
		}
		return 1
	})
	kept := gauge.thin(Span{0, 999}, 200)
	if i := slices.Index(kept, -1); i < 0 || kept[i-1] != 400 || kept[i+1] != 700 || slices.Contains(kept[i+1:], -1) {
		t.Errorf("kept %v", kept)
	}
}

func TestFitRunsThroughALateLeak(t *testing.T) {
	trace := traceOf(1001, func(i int) float64 { return 7000 + 3*float64(max(0, i-600)) })
	trace.Series = result.Series{Shape: "ramp", Slope: result.Slope{Per: result.PerIteration, Value: 3}, WarmUp: &result.Moment{Iteration: 100}, Onset: &result.Moment{Iteration: 600}}
	if got, ok := trace.fit(Span{0, 1000}); !ok || got != (fitted{Span{600, 1000}, 7600}) {
		t.Errorf("got %+v", got)
	}
}

func TestSpeedLeavesOutRests(t *testing.T) {
	table := &samples.Table{Seconds: []float64{0, 1, 6, 7}, Iteration: []float64{0, 50, 50, 100},
		Phase: []samples.Phase{samples.Checkpoint, samples.Checkpoint, samples.Rest, samples.Checkpoint}}
	if trace := Of(table, &result.Cell{}, judge.Speed); !slices.Equal(trace.Y[1:], []float64{50, 50, 50}) || len(trace.Rests) != 1 {
		t.Errorf("%+v", trace)
	}
}

func TestBaselineJudgedAlongAnotherAxisKeepsItsPointsOnly(t *testing.T) {
	table := &samples.Table{Seconds: []float64{0, 2}, Iteration: []float64{0, 50}, Columns: []samples.Column{{Name: counter.RSS, Values: []float64{5, 6}}}}
	baseline := &result.Cell{Measurements: result.Measurements{Series: []result.Series{{Name: counter.RSS, Shape: "flat", Slope: result.Slope{Per: result.PerIteration}}}}}
	subject := Trace{Series: result.Series{Name: counter.RSS, Slope: result.Slope{Per: result.PerSecond}}}
	if got := subject.Alike(table, baseline); !slices.Equal(got.X, table.Seconds) || got.Shape != "" {
		t.Errorf("%+v", got)
	}
}

func TestAnyNumbersGiveAWellFormedFile(t *testing.T) {
	const markup = `</text><a href="x">&`
	value := rapid.OneOf(rapid.Float64(), rapid.SampledFrom([]float64{0, 1, 1 << 40, math.NaN(), math.Inf(1)}))
	rapid.Check(t, func(t *rapid.T) {
		n := rapid.IntRange(0, 12).Draw(t, "rows")
		column := rapid.SliceOfN(value, n, n)
		table := &samples.Table{Seconds: column.Draw(t, "x"), Columns: []samples.Column{{Name: counter.RSS, Values: column.Draw(t, "y")}}}
		series := result.Series{Name: counter.RSS, Unit: rapid.SampledFrom([]string{counter.Bytes, ""}).Draw(t, "unit"), Shape: "ramp",
			Slope: result.Slope{Per: result.PerSecond, Value: rapid.Float64Range(-1e18, 1e18).Draw(t, "slope")}}
		soak := &result.Soak{Simulated: true, Cell: result.Cell{Cell: cell.Cell{Title: markup, Host: markup}, Ending: result.Faulted}}
		soak.Series = []result.Series{series}
		var out bytes.Buffer
		if err := SVG(&out, table, soak, counter.RSS); (err != nil) != (Of(table, &soak.Cell, counter.RSS).first() < 0) {
			t.Fatalf("error: %v", err)
		} else if err != nil {
			return
		}
		var parsed struct {
			Title string `xml:"title"`
		}
		if err := xml.Unmarshal(out.Bytes(), &parsed); err != nil || parsed.Title != "SIMULATED "+markup+": rss" {
			t.Fatalf("%q: %v", parsed.Title, err)
		}
		if text := out.String(); strings.Contains(text, "NaN") || strings.Contains(text, "Inf") || strings.Contains(text, "%!") {
			t.Fatal(text)
		}
	})
}
