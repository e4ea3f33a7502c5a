package bench

import (
	"iter"

	"github.com/gpusoak/gpusoak/internal/samples"
)

// step is the time from one checkpoint to the next, with the meter's wait at the first of them.
type step struct {
	phase      samples.Phase // of load or of rest
	at         float64       // when it began
	iteration  int64         // and where
	seconds    float64
	iterations int64
}

func steps(t *samples.Table) iter.Seq[step] {
	return func(yield func(step) bool) {
		from := 0
		for to := 1; to < t.Len(); to++ {
			if t.Phase[to] == samples.Clock {
				continue
			}
			if !yield(step{
				phase: t.Phase[to], at: t.Seconds[from], iteration: int64(t.Iteration[from]),
				seconds: t.Seconds[to] - t.Seconds[from], iterations: int64(t.Iteration[to] - t.Iteration[from]),
			}) {
				return
			}
			from = to
		}
	}
}
