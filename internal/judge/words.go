package judge

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/gpusoak/gpusoak/internal/counter"
	"github.com/gpusoak/gpusoak/internal/result"
	"github.com/gpusoak/gpusoak/internal/slope"
	"github.com/gpusoak/gpusoak/internal/units"
)

func amount(unit string, v float64) string {
	switch unit {
	case counter.Bytes:
		return units.Bytes(v)
	case counter.Count:
		return units.Number(v)
	}
	return units.Number(v) + " " + unit
}

// rate gives a slope of s: "402 B/iteration".
func (a *attempt) rate(s *series, v float64) string {
	if s.Unit == speedUnit {
		return amount(s.Unit, v) + " per " + a.per
	}
	return amount(s.Unit, v) + "/" + a.per
}

// rateOfNoun gives a slope with what it is of: "402 B/iteration of kernel memory", "2 threads/iteration".
func (a *attempt) rateOfNoun(s *series, v float64) string {
	if number := units.Number(v); s.Unit == counter.Count && number == "1" {
		return "1 " + strings.TrimSuffix(s.Noun, "s") + "/" + a.per
	} else if s.Unit == counter.Count {
		return number + " " + s.Noun + "/" + a.per
	}
	return a.rate(s, v) + " of " + s.Noun
}

func (a *attempt) leaks(s *series) string {
	scale := 1.0
	if s.Unit == counter.Bytes {
		scale, _ = units.ByteScale(s.fit.Slope.Value)
	}
	detail := "95%: " + units.Number(s.fit.Slope.Low/scale) + " to " + units.Number(s.fit.Slope.High/scale)
	if hourly := a.hourly(s.fit, 1); hourly != nil {
		if s.Unit == counter.Pages {
			detail += "; " + units.Bytes(hourly.Value*pageSize) + "/h"
		} else {
			detail += "; " + amount(s.Unit, hourly.Value) + "/h"
		}
	}
	return "leaks " + a.rateOfNoun(s, s.fit.Slope.Value) + " (" + detail + ")"
}

func (a *attempt) since(onset *result.Moment) string {
	switch {
	case a.per == result.PerSample:
		return "beginning late"
	case a.per == result.PerSecond:
		return "beginning after " + units.Seconds(onset.Seconds).String()
	case a.clock == nil:
		return "beginning at iteration " + units.Count(onset.Iteration)
	}
	return fmt.Sprintf("beginning at iteration %s, after %s", units.Count(onset.Iteration), units.Seconds(onset.Seconds))
}

// passed says what a pass ruled out, for the narrowest counter of each kind of memory.
func (a *attempt) passed() string {
	var bounds []string
	for _, kind := range [][]string{
		{counter.DeviceProcess, counter.DeviceUsed},
		{counter.HeapInUse, counter.RSSAnon, counter.RSS},
		{counter.SlabUnreclaimable},
		{counter.HandlesFree},
	} {
		if i := slices.IndexFunc(kind, func(name string) bool { return a.counter(name) != nil }); i >= 0 {
			s := a.counter(kind[i])
			bounds = append(bounds, a.rateOfNoun(s, s.fit.RuledOut))
		}
	}
	if len(bounds) == 0 {
		bounds = []string{a.rateOfNoun(a.counters[0], a.counters[0].fit.RuledOut)}
	}
	reason := "shows no leak above " + alternatives(bounds)
	for _, name := range specific {
		if s := a.counter(name); s != nil && !s.fit.Shape.Settled() {
			return reason + "; " + s.Name + " " + s.reason
		}
	}
	return reason
}

// undecided explains an inconclusive by its most specific series, and says how much load would decide all.
func undecided(open []*series) (reason string, need float64) {
	rank := func(s *series) uint { return uint(slices.Index(specific, s.Name)) } // speed comes last
	slices.SortStableFunc(open, func(s, t *series) int { return cmp.Compare(rank(s), rank(t)) })
	lead := open[0]
	for _, s := range open {
		need = max(need, s.need)
	}
	reason = "is undecided: " + lead.Name + " " + lead.reason
	if lead.fit.Doubt == slope.TooFew {
		reason = fmt.Sprintf("is undecided: %s has %s after the warm-up, and needs %d",
			lead.Name, units.Plural(lead.fit.Samples, "sample"), slope.MinSamples)
	} else if len(open) > 1 {
		reason += " (" + units.Plural(len(open)-1, "other counter") + " undecided too)"
	}
	if need > 0 {
		reason += "; about " + units.Seconds(max(1, need)).String() + " more of load should decide"
	}
	return reason, need
}

func alternatives(items []string) string {
	last := len(items) - 1
	if last == 0 {
		return items[0]
	}
	return strings.Join(items[:last], ", ") + " or " + items[last]
}
