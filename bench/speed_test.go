package bench

import (
	"context"
	"maps"
	"testing"
	"time"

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

// round runs a soak, and then as many iterations in a bare loop of its own, with the baseline's parameters.
func (r rig) round(c cell.Cell, baseline cell.Params) round {
	iterations, seconds := r.metered(c)
	c.Params = maps.Clone(c.Params)
	maps.Copy(c.Params, baseline)
	bare, output := r.bare(c, iterations)
	if bare == 0 {
		r.Fatal(output)
	}
	return round{float64(iterations) / seconds, bare}
}

func alternate(b *testing.B, name string, params, baseline cell.Params) {
	r := newRig(b, *simulate)
	c := r.cell(name, params)
	var rounds []round
	for b.Loop() {
		rounds = append(rounds, r.round(c, baseline))
	}
	report(b, rounds)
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
	if got := r.round(r.cell("stream-churn", nil), nil); !got.even() {
		t.Error(got)
	}
}
