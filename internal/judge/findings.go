package judge

import (
	"fmt"
	"slices"

	"github.com/gpusoak/gpusoak/internal/counter"
	"github.com/gpusoak/gpusoak/internal/result"
	"github.com/gpusoak/gpusoak/internal/units"
)

// specific lists the counters by how much they say of what leaks. Leaked device memory costs heap as
// well, and leaked heap is resident too, but not the other way round.
var specific = []string{
	counter.HandlesFree, counter.DeviceProcess, counter.DeviceUsed, counter.PinnedPages, counter.Threads, counter.FDs, counter.BAR1Used,
	counter.HeapInUse, counter.RSSAnon, counter.RSS, counter.VmallocUsed, counter.SlabUnreclaimable,
	counter.Mappings, counter.Virtual, counter.SystemUnattributed, counter.SystemAvailable,
}

// findings makes one finding of the counters whose leaks began together.
func (a *attempt) findings(speed *series) []result.Finding {
	var groups [][]*series
	for _, name := range specific {
		s := a.counter(name)
		if s == nil || s.verdict != result.Leak {
			continue
		}
		if i := slices.IndexFunc(groups, func(g []*series) bool { return a.together(g[0], s) || counter.IsEcho(s.Name) }); i >= 0 {
			groups[i] = append(groups[i], s)
		} else {
			groups = append(groups, []*series{s})
		}
	}
	var findings []result.Finding
	for _, group := range groups {
		findings = append(findings, a.leakFinding(group))
	}
	if speed == nil || speed.verdict != result.Leak {
		return findings
	}
	if len(findings) > 0 {
		findings[0].Also = append(findings[0].Also, Speed)
		findings[0].Summary += "; it also " + speed.reason
		return findings
	}
	return []result.Finding{a.finding(result.KindSlowdown, speed, -1, speed.reason)}
}

func (a *attempt) finding(kind result.Kind, s *series, sign float64, summary string) result.Finding {
	rate := result.SlopeOf(a.per, s.fit.Slope.Times(sign))
	f := result.Finding{Kind: kind, Summary: summary, Counter: s.Name, Slope: &rate, PerHour: a.hourly(s.fit, sign)}
	if s.fit.Late {
		f.Onset = a.moment(s.fit.From)
		f.Summary += ", " + a.since(f.Onset)
	}
	return f
}

// leadOf names a leak for its most specific counter, unless that is a mere sliver of a leak of heap.
func leadOf(group []*series) *series {
	lead := group[0]
	for _, s := range group {
		if s.Name == counter.HeapInUse && lead.Unit == counter.Bytes && s.fit.Slope.Value > 10*lead.fit.Slope.Value {
			return s
		}
	}
	return lead
}

func (a *attempt) leakFinding(group []*series) result.Finding {
	lead := leadOf(group)
	f := a.finding(result.KindLeak, lead, 1, a.leaks(lead))
	var first *series
	for _, s := range group {
		if s != lead {
			f.Also = append(f.Also, s.Name)
		}
		if left, ok := a.runsOutIn(s); ok && (first == nil || left < f.RunsOutIn) {
			first, f.RunsOutIn = s, left
		}
	}
	if first != nil {
		f.Summary += fmt.Sprintf("; %s in %s at this rate", exhaustion(first.Resource, lead.Resource), f.RunsOutIn)
	}
	if lead.Name == counter.HandlesFree {
		f.FailsAt = new(int64(lead.fit.To + lead.last()/lead.fit.Slope.Value))
		f.Summary += "; the driver's table would be full at iteration " + units.Count(*f.FailsAt)
	}
	return f
}

func (a *attempt) runsOutIn(s *series) (units.Seconds, bool) {
	room, known := a.Room[s.Resource]
	if s.Name == counter.HandlesFree {
		room, known = s.last(), true
	}
	rate := s.fit.Slope.Value * a.pace(s.fit)
	if s.Unit == counter.Pages {
		rate *= pageSize
	}
	left := max(0, room) / rate
	return units.Seconds(left), known && rate > 0 && finite(left)
}

// exhaustion says what runs out, and names it if it is not what was said to leak.
func exhaustion(resource, leaking counter.Resource) string {
	owner, noun := "the process", "memory"
	switch resource {
	case counter.HostMemory:
		owner = "this host"
	case counter.DeviceMemory:
		owner = "this GPU"
	case counter.BAR1:
		owner, noun = "this GPU", "BAR1 memory"
	case counter.AddressSpace:
		noun = "address space"
	default:
		noun = string(resource)
	}
	if resource == leaking {
		return owner + " runs out"
	}
	return owner + " runs out of " + noun
}
