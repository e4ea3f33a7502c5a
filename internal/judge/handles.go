package judge

import (
	"slices"

	"github.com/gpusoak/gpusoak/internal/result"
	"github.com/gpusoak/gpusoak/internal/slope"
)

// measureTable fits the room left in a table of handles. Counting it fills the table, so there are only two
// readings, but they are exact. It returns nil for a soak that did not get to the second.
func (a *attempt) measureTable(s *series) *series {
	counts := s.readings()
	if len(counts) < 2 || a.per != result.PerIteration || a.span() == 0 {
		return nil
	}
	floor, lost := noises[s.Name].floor, counts[0]-s.last()
	s.fit = slope.Fit{
		Shape: slope.Flat, From: a.x[0], To: a.x[len(a.x)-1], RuledOut: floor / a.span(),
		Slope: slope.Interval{Value: lost, Low: lost - 1, High: lost + 1}.Times(1 / a.span()),
	}
	if lost > floor {
		s.fit.Shape = slope.Ramp
	}
	return s
}

func (s *series) readings() []float64 {
	return slices.DeleteFunc(slices.Clone(s.recorded), func(v float64) bool { return !finite(v) })
}

func (s *series) last() float64 {
	counts := s.readings()
	return counts[len(counts)-1]
}
