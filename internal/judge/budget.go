package judge

import (
	"github.com/gpusoak/gpusoak/internal/counter"
	"github.com/gpusoak/gpusoak/internal/result"
	"github.com/gpusoak/gpusoak/internal/slope"
)

// allowance gives s's budget per unit of x. ok is false if it has none, or the data lacks its axis.
func (a *attempt) allowance(s *series) (allowed float64, ok bool) {
	budget, ok := a.Budgets[s.Name]
	if !ok {
		return 0, false
	}
	if budget.Per == result.PerIteration {
		return budget.Amount, a.per == result.PerIteration
	}
	if pace := a.pace(s.fit); pace > 0 {
		return budget.Amount / hour / pace, true
	}
	return 0, false
}

// unreadBudget names a counter that has a budget and no readings, if there is one.
func (a *attempt) unreadBudget() string {
	for _, name := range counter.Names() {
		if _, has := a.Budgets[name]; has && a.counter(name) == nil {
			return name
		}
	}
	return ""
}

// tighten looks under the floor when a budget is stricter than it. Host-wide counters keep their
// floors, because clean hosts do drift by that much.
func (a *attempt) tighten(s *series) {
	allowed, ok := a.allowance(s)
	if !ok || s.Scope == counter.Host || !s.fit.Shape.Settled() || s.fit.Slope.Low <= allowed {
		return
	}
	strict := s.options
	strict.Floor = max(allowed*(s.fit.To-s.fit.From), 3*noises[s.Name].quantum)
	if fit := slope.Analyze(a.x, a.used(s), strict); fit.Shape == slope.Ramp {
		s.options, s.fit = strict, fit
	}
}

// holdToBudget lets growth pass if its whole interval is under the budget, and nothing else.
func (a *attempt) holdToBudget(s *series) {
	budget, has := a.Budgets[s.Name]
	if !has || s.fit.Doubt == slope.TooFew || s.fit.Doubt == slope.Gappy || !a.readThroughout(s) {
		return
	}
	allowed, ok := a.allowance(s)
	if !ok {
		if s.verdict == result.Pass {
			s.leave("has a budget per "+budget.Per+", which these samples do not count", 0)
		}
		return
	}
	limit := "its budget of " + amount(s.Unit, budget.Amount) + "/" + budget.Per
	// A counter that has not moved may be just short of its next quantum.
	high := s.fit.Slope.High + noises[s.Name].quantum/(s.fit.To-s.fit.From)
	switch {
	case high <= allowed && s.verdict == result.Pass:
		s.fit.RuledOut = min(s.fit.RuledOut, allowed)
	case high <= allowed && (s.fit.Doubt == "" || s.fit.Doubt == slope.Slowing || s.fit.Doubt == slope.Noisy):
		s.fit.RuledOut, s.tolerated = high, true
		s.pass("is " + s.verb() + ", but within " + limit)
	case s.verdict == result.Leak && s.fit.Slope.Low > allowed:
		s.reason += ", over " + limit
	case s.verdict != result.Inconclusive:
		s.leave("may be "+s.verb()+" by up to "+a.rate(s, high)+", which is over "+limit,
			a.needToNarrow(high-s.fit.Slope.Value, allowed-s.fit.Slope.Value))
	}
}

// excuseShadows extends a budget to the counters that have none and only show the same growth again.
func (a *attempt) excuseShadows() {
	for _, s := range a.counters {
		if _, has := a.Budgets[s.Name]; has || s.verdict == result.Pass {
			continue
		}
		if c := a.caster(s, func(c *series) bool { return c.tolerated }); c != nil {
			s.fit.RuledOut, s.suspect = s.fit.Slope.High, false
			s.pass("is " + s.verb() + " along with " + c.Name + ", which is within its budget")
		}
	}
}

// needToNarrow guesses the seconds of load that shrink a margin to the size wanted, which it does
// with the root of time. It is 0 if that is out of reach.
func (a *attempt) needToNarrow(margin, wanted float64) float64 {
	const outOfReach = 100
	if times := margin * margin / (wanted * wanted); times < outOfReach {
		return a.loadSeconds() * max(1, times-1)
	}
	return 0
}
