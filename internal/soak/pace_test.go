package soak

import (
	"testing"

	"github.com/gpusoak/gpusoak/internal/cell"
	"github.com/gpusoak/gpusoak/internal/counter"
	"github.com/gpusoak/gpusoak/internal/judge"
	"github.com/gpusoak/gpusoak/internal/result"
	"github.com/gpusoak/gpusoak/internal/samples"
	"github.com/gpusoak/gpusoak/internal/scenario"
)

// On an H100 a loop of cuBLAS handles makes its least iterations in 10 ms, and can leak 8 GiB in the next 60.
func TestAFastLeakGetsSamplesThatShowItsSlope(t *testing.T) {
	for _, rate := range []float64{100, 1000, 3500, 20000} {
		for end := int64(40); end < 3000; end += 7 {
			p := newPace(cell.Cell{Duration: 30}, scenario.Scenario{MinIterations: 32}, false)
			table := &samples.Table{Columns: []samples.Column{{Name: counter.DeviceProcess}}}
			for done := int64(0); done < end; {
				p.advanceTo(float64(done) / rate)
				table.Seconds, table.Iteration = append(table.Seconds, p.now), append(table.Iteration, float64(done))
				table.Columns[0].Values = append(table.Columns[0].Values, float64(done/2*64<<20))
				done = min(done+int64(p.interval()*rate)+1, p.stopAt(done))
			}
			if j := judge.Samples(table, judge.Options{Look: 1}); j.Verdict != result.Leak || !near(j.Findings[0].Slope.Value, 32<<20) {
				t.Fatalf("after %d iterations at %v a second, it %s", end, rate, j.Reason)
			}
		}
	}
}
