package judge

import (
	"slices"

	"github.com/gpusoak/gpusoak/internal/counter"
	"github.com/gpusoak/gpusoak/internal/result"
	"github.com/gpusoak/gpusoak/internal/slope"
)

// showsNeighbour reports whether another process was seen on the GPU, or its memory was.
func (a *attempt) showsNeighbour() bool {
	if slices.ContainsFunc(a.table.Column(counter.Neighbours), func(n float64) bool { return n > 0 }) {
		return true
	}
	all, own := a.counter(counter.DeviceUsed), a.counter(counter.DeviceProcess)
	if all == nil || own == nil {
		return false
	}
	others := slices.Clone(a.used(all))
	for i, v := range a.used(own) {
		others[i] -= v
	}
	fit := slope.Analyze(a.x, others, slope.Options{Floor: all.options.Floor, MaxWarmUp: all.options.MaxWarmUp})
	return !fit.Shape.Settled() && fit.Doubt != slope.TooFew && !a.aloneOnGPU()
}

// aloneOnGPU reports whether the GPU's processes were counted, and ours was the only one.
func (a *attempt) aloneOnGPU() bool {
	counts := a.table.Column(counter.Neighbours)
	return slices.Contains(counts, 0) && !slices.ContainsFunc(counts, func(n float64) bool { return n > 0 })
}

// blame revises the verdict of a GPU-wide or host-wide counter that has not passed by its shape.
func (a *attempt) blame(s *series) {
	c, rested := a.compareRests(s)
	growing := s.verb() + " by " + a.rate(s, s.fit.Slope.Value)
	switch {
	case rested && c.ours(s) && s.fit.Shape == slope.Ramp:
		a.discountRest(s, c)
	case s.fit.Shape != slope.Ramp:
		// The shape leaves it open, whoever is to blame.
	case a.vouchedFor(s):
	case rested && c.theirs(s):
		s.fit.RuledOut = max(c.ownAtMost(), s.options.Floor/c.loadSeconds) / a.pace(s.fit)
		s.pass("is " + growing + ", but just as fast at rest, so something else is the cause")
	case s.Scope == counter.GPU && !c.goesOnAtRest() && (a.aloneOnGPU() || a.standsIn(s)):
	case rested && c.goesOnAtRest():
		s.leave("is "+growing+", but at rest too, so something else may be the cause", a.needToNarrow(c.margin(), c.load/2))
	case rested:
		s.leave("is "+growing+", but the rests are too few to show who is the cause", a.needToNarrow(c.margin(), c.load/2))
	case a.neighbour:
		s.leave("is "+growing+", but another process was using the GPU; a soak with rests, or on an idle GPU, would decide", 0)
	case a.Look > 0:
		s.leave("is "+growing+", but there has been no rest to show who is the cause", a.loadSeconds())
	}
}

// allowForDrift holds back a leak that is no faster than the drift of clean loops, which the load
// causes too. A budget says how much is too much, and so overrules this.
func (a *attempt) allowForDrift(s *series) {
	_, budgeted := a.Budgets[s.Name]
	rate := s.fit.Slope.Value * a.pace(s.fit)
	if s.verdict == result.Leak && !budgeted && rate > 0 && rate < noises[s.Name].drift && !a.vouchedFor(s) {
		s.leave("is growing by "+a.rate(s, s.fit.Slope.Value)+", but clean loops have drifted as fast; a budget for it would decide", 0)
	}
}

// discountRest takes what grows at rest out of the slope, if that is more than a lagging counter explains.
func (a *attempt) discountRest(s *series, c comparison) {
	if !c.goesOnAtRest() || c.rest*c.restSeconds/c.rests <= noises[s.Name].lag/2 {
		return
	}
	own := c.load - c.rest
	s.fit.Slope = slope.Interval{Value: own, Low: own - 2*c.err, High: own + 2*c.err}.Times(1 / a.pace(s.fit))
	s.reason = "keeps " + s.verb() + " by " + a.rate(s, s.fit.Slope.Value) + " more under load than at rest"
}

// standsIn reports whether s is the only view of a leak of device objects: the process's own device
// memory cannot be read, nobody else was seen, and the heap that such objects cost leaks as well.
func (a *attempt) standsIn(s *series) bool {
	heap := a.counter(counter.HeapInUse)
	return a.counter(counter.DeviceProcess) == nil && !a.neighbour && heap != nil && heap.verdict == result.Leak && a.together(heap, s)
}
