package judge

import (
	"math"

	"github.com/gpusoak/gpusoak/internal/counter"
	"github.com/gpusoak/gpusoak/internal/result"
	"github.com/gpusoak/gpusoak/internal/slope"
	"github.com/gpusoak/gpusoak/internal/units"
)

// Speed names the series of iterations per second of load.
const Speed = "iterations_per_second"

const (
	speedUnit = "iterations/s"
	// slowerFloor is by how much an iteration may lengthen. Clean loops drift by up to a tenth.
	slowerFloor = 0.25
	// For this long a GPU is still warming up, and an iteration may double.
	settleSeconds, settlingFloor = 120, 1.0
)

// speed judges the time that an iteration takes, which grows in a straight line when each iteration
// leaves work for the next. It reports the rate, which is what people know. It is nil without both axes.
func (a *attempt) speed() *series {
	if a.per != result.PerIteration || a.loadSeconds() == 0 {
		return nil
	}
	s := &series{Counter: counter.Counter{Name: Speed, Unit: speedUnit, Scope: counter.Process, Falls: true}}
	costs := a.iterationTimes(s)
	var early []float64
	for _, cost := range costs[:a.at(a.x[0]+a.span()/3)+1] {
		if finite(cost) {
			early = append(early, cost)
		}
	}
	usual := slope.Median(early)
	if usual == 0 {
		return nil
	}
	share := slowerFloor
	if a.loadSeconds() < settleSeconds {
		share = settlingFloor
	}
	s.fit = slope.Analyze(a.x, costs, slope.Options{Floor: share * usual, MaxWarmUp: a.maxWarmUp(), Look: a.Look})
	a.decideSpeed(s, share*usual)

	from, start := a.at(s.fit.From), a.at(s.fit.Start)
	s.fit.Slope = slope.Line(a.x[from:], a.used(s)[from:])
	s.fit.RuledOut = max(s.fit.Slope.High, share/(1+share)/usual/a.span())
	mean := result.SlopeOf(result.PerSecond, a.meanRate(start))
	s.mean = &mean
	return s
}

// iterationTimes gives the seconds per iteration before each judged row, and records the rates in s.
func (a *attempt) iterationTimes(s *series) []float64 {
	costs := make([]float64, len(a.x))
	s.recorded = make([]float64, len(a.clock))
	for i := range s.recorded {
		s.recorded[i] = math.NaN()
	}
	previous := 0
	for i, row := range a.rows {
		costs[i] = math.NaN()
		if done, took := a.x[i]-a.x[previous], a.load[i]-a.load[previous]; done > 0 && took > 0 {
			costs[i], s.recorded[row], previous = took/done, done/took, i
		}
	}
	return costs
}

// meanRate is the iterations per second from a judged row on. It is the plain mean, stalls included.
func (a *attempt) meanRate(from int) slope.Interval {
	mean := a.pace(slope.Fit{From: a.x[from], To: a.x[len(a.x)-1]})
	line := slope.Line(a.load[from:], a.x[from:])
	margin := (line.High - line.Low) / 2
	return slope.Interval{Value: mean, Low: max(0, mean-margin), High: mean + margin}
}

// decideSpeed reports only a clear ramp. Speed is noisy on any host, so doubt alone holds up no pass.
func (a *attempt) decideSpeed(s *series, floor float64) {
	if s.fit.Shape != slope.Ramp || s.fit.Slope.Low*(s.fit.To-s.fit.From) <= floor {
		s.pass("does not keep falling")
		return
	}
	from, to := s.fit.From, s.fit.To
	tenth := (to - from) / 10
	change := "from " + units.Number(a.pace(slope.Fit{From: from, To: from + tenth})) +
		" to " + units.Number(a.pace(slope.Fit{From: to - tenth, To: to})) + " " + speedUnit
	switch {
	case a.neighbour:
		s.leave("fell "+change+", but another process was using the GPU; a run on an idle GPU would decide", 0)
	case a.Shared:
		s.suspect = true
		s.leave("fell "+change+", but other soaks shared the host; a run alone would decide", 0)
	default:
		s.verdict, s.reason = result.Leak, "keeps slowing, "+change
	}
}
