package soak

import (
	"testing"
	"time"

	"github.com/gpusoak/gpusoak/internal/cell"
	"github.com/gpusoak/gpusoak/internal/counter"
	"github.com/gpusoak/gpusoak/internal/judge"
	"github.com/gpusoak/gpusoak/internal/result"
	"github.com/gpusoak/gpusoak/internal/samples"
	"github.com/gpusoak/gpusoak/internal/scenario"
)

// On an H100 a loop of cuBLAS handles makes its least iterations in 10 ms, and can leak 8 GiB in the next 60.
func TestAFastLeakGetsSamplesThatShowItsSlope(t *testing.T) {
	for _, stall := range []float64{0, 0.002} {
		for _, rate := range []float64{100, 1000, 3500, 20000} {
			for end := int64(40); end < 3000; end += 7 {
				p := newPace(cell.Cell{Duration: 3600}, scenario.Scenario{MinIterations: 32}, false)
				p.stall = stall
				if j := judge.Samples(leakOfHandles(p, rate, end), judge.Options{Look: 1}); j.Verdict != result.Leak || !near(j.Findings[0].Slope.Value, 32<<20) {
					t.Fatalf("after %d iterations at %v a second, with stalls of %v s, it %s", end, rate, stall, j.Reason)
				}
			}
		}
	}
}

func leakOfHandles(p pace, rate float64, end int64) *samples.Table {
	table := &samples.Table{Columns: []samples.Column{{Name: counter.DeviceProcess}}}
	for done := int64(0); done < end; {
		p.advanceTo(float64(done) / rate)
		table.Seconds, table.Iteration = append(table.Seconds, p.now), append(table.Iteration, float64(done))
		table.Columns[0].Values = append(table.Columns[0].Values, float64(done/2*64<<20))
		done = min(done+int64(p.interval()*rate)+1, p.stopAt(done))
	}
	return table
}

func TestSlowCheckpointsComeLessOften(t *testing.T) {
	for _, c := range []struct {
		cell cell.Cell
		want float64
	}{
		{cell.Cell{Duration: 600}, 0.4},
		{cell.Cell{Duration: 1280}, 0.5}, // as at the end of its warm-up
		{cell.Cell{Duration: 12 * 3600}, 300.0 / 256},
		{cell.Cell{Duration: 6.4}, 0.1},
		{cell.Cell{Duration: 3600, StopEarly: true}, 0.02},
	} {
		p := newPace(c.cell, scenario.Scenario{}, false)
		for range 50 {
			p.stalled(2 * time.Millisecond)
		}
		if !near(p.interval(), c.want) {
			t.Errorf("%+v: every %v s", c.cell, p.interval())
		}
		if p.stalled(time.Minute); p.interval() > 1.5*c.want {
			t.Errorf("%+v: one slow checkpoint made it %v s", c.cell, p.interval())
		}
	}
}
