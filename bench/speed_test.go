package bench

import (
	"context"
	"maps"
	"math"
	"slices"
	"testing"
	"time"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/gpusoak/gpusoak/internal/cell"
	"github.com/gpusoak/gpusoak/internal/result"
	"github.com/gpusoak/gpusoak/internal/samples"
	"github.com/gpusoak/gpusoak/internal/soak"
	"github.com/gpusoak/gpusoak/internal/units"
	"github.com/gpusoak/gpusoak/kernels"
)

// metered begins a soak of an hour, since a short one takes its samples closer together, and gives the iterations
// and the seconds of load that follow the scenario's least iterations. Those have 64 checkpoints of their own.
func (r rig) metered(c cell.Cell) (iterations int64, seconds float64) {
	s, _ := kernels.Scenarios().Find(c.Scenario)
	c.Duration = units.SecondsOf(time.Hour)
	ctx, stop := context.WithCancel(r.Context())
	defer stop()
	var end units.Seconds
	soaked, table := r.soak(ctx, c, soak.Console{Progress: func(p result.Progress) {
		switch {
		case p.Iterations < s.MinIterations:
		case end == 0:
			end = p.Seconds + units.SecondsOf(*length) - 0.5 // progress comes once a second
		case p.Seconds >= end:
			stop()
		}
	}})
	if soaked.Ending != result.Stopped && soaked.Ending != result.Completed {
		r.Fatalf("%s: %s", soaked.Verdict, soaked.Reason)
	}
	for step := range steps(table) {
		if step.phase == samples.Checkpoint && step.iteration >= s.MinIterations {
			iterations, seconds = iterations+step.iterations, seconds+step.seconds
		}
	}
	return iterations, seconds
}

// round gives the iterations a second of a soak, and of as many in the bare loop with the baseline's parameters.
func (r rig) round(c cell.Cell, baseline cell.Params) (soaked, bare float64) {
	iterations, seconds := r.metered(c)
	c.Params = maps.Clone(c.Params)
	maps.Copy(c.Params, baseline)
	bare, output := r.bare(c, iterations)
	if bare == 0 {
		r.Fatal(output)
	}
	return float64(iterations) / seconds, bare
}

// alternate reports the geometric mean over the rounds, with what shows how far it can be trusted.
func alternate(b *testing.B, name string, params, baseline cell.Params) {
	r := newRig(b, *simulate)
	c := r.cell(name, params)
	var rates, ratios []float64
	for b.Loop() {
		soaked, bare := r.round(c, baseline)
		b.Logf("%.5g in a soak, %.5g bare: %.4f", soaked, bare, soaked/bare)
		rates, ratios = append(rates, bare), append(ratios, soaked/bare)
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(stat.GeometricMean(rates, nil), "bare-iterations/s")
	b.ReportMetric(stat.GeometricMean(ratios, nil), "soak/bare")
	b.ReportMetric(slices.Min(ratios), "lowest")
	b.ReportMetric(slices.Max(ratios), "highest")
	if len(ratios) > 1 {
		low, high := interval(ratios)
		b.ReportMetric(low, "95%-from")
		b.ReportMetric(high, "95%-to")
	}
}

// interval is the 95% confidence interval of the geometric mean of two or more ratios.
func interval(ratios []float64) (low, high float64) {
	var logs []float64
	for _, ratio := range ratios {
		logs = append(logs, math.Log(ratio))
	}
	n := float64(len(logs))
	mean, deviation := stat.MeanStdDev(logs, nil)
	margin := distuv.StudentsT{Sigma: stat.StdErr(deviation, n), Nu: n - 1}.Quantile(0.975)
	return math.Exp(mean - margin), math.Exp(mean + margin)
}

func BenchmarkSpeed(b *testing.B) {
	for _, s := range kernels.Scenarios() {
		b.Run(s.Name, func(b *testing.B) { alternate(b, s.Name, uncounted(s), nil) })
	}
}

func BenchmarkPlainCuBLAS(b *testing.B) {
	alternate(b, "gemm-burn", nil, cell.Params{"compare": "last"})
}

// On a virtual clock metering is free, so the two sides must agree.
func TestBothSidesRunTheSameLoop(t *testing.T) {
	r := newRig(t, true)
	if soaked, bare := r.round(r.cell("stream-churn", nil), nil); soaked < 0.999*bare || soaked > 1.001*bare {
		t.Errorf("%v iterations a second in a soak, and %v bare", soaked, bare)
	}
}

func TestInterval(t *testing.T) {
	// The logarithms are -1, 0 and 1, and the tables give t = 4.303 for two degrees of freedom.
	low, high := interval([]float64{1 / math.E, 1, math.E})
	if want := 4.303 / math.Sqrt(3); math.Abs(math.Log(low)+want) > 0.001 || math.Abs(math.Log(high)-want) > 0.001 {
		t.Errorf("from %v to %v", low, high)
	}
}
