package judge

import (
	"fmt"
	"slices"

	"github.com/gpusoak/gpusoak/internal/counter"
	"github.com/gpusoak/gpusoak/internal/result"
	"github.com/gpusoak/gpusoak/internal/slope"
)

// series is one counter in the course of being judged.
type series struct {
	counter.Counter
	recorded []float64 // every row
	options  slope.Options
	fit      slope.Fit // of the growth of what is used, so of the fall of a counter that Falls

	verdict   result.Verdict
	reason    string  // completes a sentence whose subject is the counter
	need      float64 // seconds of load that would decide
	suspect   bool
	tolerated bool // it grows, within its budget
	mean      *result.Slope
}

// measure fits one counter, or returns nil if it was never read.
func (a *attempt) measure(c counter.Counter) *series {
	s := &series{Counter: c, recorded: a.table.Column(c.Name)}
	if !slices.ContainsFunc(s.recorded, finite) {
		return nil
	}
	if c.Name == counter.HandlesFree {
		return a.measureTable(s)
	}
	s.options = slope.Options{
		Floor:     noises[c.Name].floorAfter(a.loadSeconds()),
		MaxWarmUp: a.maxWarmUp(),
		Shifts:    c.Scope != counter.Process,
		Look:      a.Look,
	}
	s.fit = slope.Analyze(a.x, a.used(s), s.options)
	return s
}

// used gives the judged rows of s, turned so that a leak is a rise.
func (a *attempt) used(s *series) []float64 {
	y := a.pick(s.recorded)
	if s.Falls {
		y = slices.Clone(y)
		for i := range y {
			y[i] = -y[i]
		}
	}
	return y
}

func (s *series) sign() float64 {
	if s.Falls {
		return -1
	}
	return 1
}

func (s *series) pass(reason string) { s.verdict, s.reason, s.need = result.Pass, reason, 0 }

func (s *series) leave(reason string, need float64) {
	s.verdict, s.reason, s.need = result.Inconclusive, reason, need
}

// decide gives a counter its verdict.
func (a *attempt) decide(s *series) {
	a.tighten(s)
	switch {
	case s.fit.Shape == slope.Ramp:
		s.verdict, s.reason = result.Leak, "keeps "+s.verb()+" by "+a.rate(s, s.fit.Slope.Value)
	case s.fit.Shape == slope.Unclear:
		s.leave(string(s.fit.Doubt), a.needFor(s.fit))
	case !a.readThroughout(s):
		s.leave("was not read for part of the soak", 0)
	default:
		s.pass(settledReasons[s.fit.Shape])
	}
	if s.Scope != counter.Process && s.verdict != result.Pass && s.fit.Doubt != slope.TooFew {
		a.blame(s)
	}
	a.allowForDrift(s)
	a.holdToBudget(s)
	if a.Shared && s.Scope == counter.Host && s.verdict != result.Pass && s.fit.Doubt != slope.TooFew && !a.vouchedFor(s) {
		s.suspect = true
		s.leave(s.reason+", but other soaks shared the host; a run alone would decide", 0)
	}
}

var settledReasons = map[slope.Shape]string{
	slope.Flat:     "stayed within its noise",
	slope.Plateau:  "grew, and stopped",
	slope.Step:     "jumped, and is level otherwise",
	slope.Sawtooth: "rises and falls back, and its troughs are level",
}

func (s *series) verb() string {
	if s.Falls {
		return "falling"
	}
	return "growing"
}

// readThroughout reports whether s covers the attempt: a meter that died saw no leak.
func (a *attempt) readThroughout(s *series) bool {
	if s.Name == counter.HandlesFree { // or it would not have been measured
		return true
	}
	y := a.pick(s.recorded)
	first, last := slices.IndexFunc(y, finite), len(y)-1
	for last > first && !finite(y[last]) {
		last--
	}
	return first >= 0 && a.x[first]-a.x[0] <= a.span()/3 && a.x[len(y)-1]-a.x[last] <= a.span()/10
}

// needFor guesses the seconds of load that would clear up a fit. As long again shows whether growth
// has stopped, and halves the share that any one accident has in the series.
func (a *attempt) needFor(fit slope.Fit) float64 {
	if fit.Doubt == slope.TooFew {
		return a.loadSeconds() * max(1, 2*slope.MinSamples/float64(max(1, fit.Samples))-1)
	}
	return a.loadSeconds()
}

// describe gives s as reports show it. The slope is that of the column, so a leak makes it negative
// for a counter that Falls.
func (a *attempt) describe(s *series) result.Series {
	out := result.Series{
		Name: s.Name, Unit: s.Unit, Scope: s.Scope, Shape: string(s.fit.Shape),
		Verdict: s.verdict, Reason: s.reason, Suspect: s.suspect, Mean: s.mean,
		Slope: result.SlopeOf(a.per, s.fit.Slope.Times(s.sign())), PerHour: a.hourly(s.fit, s.sign()),
	}
	a.summarise(&out, s.recorded)
	if s.fit.Samples > 0 {
		out.WarmUp = a.moment(s.fit.Start)
	}
	if s.fit.Late {
		out.Onset = a.moment(s.fit.From)
	}
	if s.verdict == result.Pass {
		out.RuledOut = new(s.fit.RuledOut)
		out.Reason = fmt.Sprintf("%s; rules out more than %s", s.reason, a.rate(s, s.fit.RuledOut))
	}
	return out
}

// summarise fills in the facts of the whole series as it was recorded.
func (a *attempt) summarise(out *result.Series, recorded []float64) {
	first, last := 0, 0
	for i, v := range recorded {
		if !finite(v) {
			continue
		}
		if out.Samples++; out.Samples == 1 {
			first, out.First = i, v
		}
		last, out.Last = i, v
	}
	if a.clock != nil {
		span := a.clock[last] - a.clock[first]
		out.SpanSeconds = &span
	}
}

// hourly gives a fit's slope per hour of load, times k, or nil if there is no clock.
func (a *attempt) hourly(fit slope.Fit, k float64) *result.Slope {
	pace := a.pace(fit)
	if pace == 0 {
		return nil
	}
	s := result.SlopeOf(result.PerHour, fit.Slope.Times(k*pace*hour))
	return &s
}
