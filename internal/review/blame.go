package review

import (
	"cmp"
	"fmt"
	"hash/crc32"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/gpusoak/gpusoak/internal/counter"
	"github.com/gpusoak/gpusoak/internal/list"
	"github.com/gpusoak/gpusoak/internal/result"
	"github.com/gpusoak/gpusoak/internal/units"
)

// A run alone idles the host's other GPUs, so there are few of them and they are brief.
const (
	aloneHosts               = 3
	aloneShare               = 8 // of the cell's duration, one part in this many
	aloneLeast units.Seconds = 120
)

// hearing is one combination's suspects, with what became of running some of them alone.
type hearing struct {
	suspects []*record
	runs     []result.Cell
	own      map[*record]result.Cell // the run that each of those had
}

// assignBlame settles the cells that saw a host-wide counter grow while they shared the host. All
// are tried before any is cleared, because one's conviction may clear another.
func (d *docket) assignBlame() {
	var hearings []hearing
	for _, replicas := range d.groups {
		if suspects := list.Where(replicas, func(r *record) bool { return isSuspect(r.Cell) }); len(suspects) > 0 {
			hearings = append(hearings, d.runAlone(suspects))
		}
	}
	for _, h := range hearings {
		for _, r := range h.suspects {
			h.convict(r)
		}
	}
	culprits := map[string][]result.Cell{}
	for _, r := range d.cells {
		if r.Verdict.IsFinding() {
			culprits[r.Host] = append(culprits[r.Host], r.Cell)
		}
	}
	for _, h := range hearings {
		for _, r := range h.suspects {
			if !r.Verdict.IsFinding() && h.clear(r, culprits[r.Host]) && r.Ending == result.Leaking {
				d.runInFull(r)
			}
		}
	}
}

// isSuspect leaves out faults, which are never rerun.
func isSuspect(c result.Cell) bool {
	return c.Verdict != result.Fault && slices.ContainsFunc(c.Series, func(s result.Series) bool { return s.Suspect })
}

// runAlone picks suspects on distinct hosts, by a hash so that all combinations do not queue for the same few.
func (d *docket) runAlone(suspects []*record) hearing {
	h := hearing{suspects: suspects, own: map[*record]result.Cell{}}
	byHost := list.GroupBy(suspects, func(r *record) string { return r.Host })
	slices.SortStableFunc(byHost, func(a, b []*record) int {
		return cmp.Compare(crc32.ChecksumIEEE([]byte(a[0].ID)), crc32.ChecksumIEEE([]byte(b[0].ID)))
	})
	for _, onHost := range byHost[:min(len(byHost), aloneHosts)] {
		r := onHost[0]
		c := r.Cell.Cell
		c.Alone, c.ExtendTo = true, 0
		c.Duration = min(c.Duration, max(aloneLeast, c.Duration/aloneShare))
		if got, ok := d.again(r, alone, c); ok {
			h.runs, h.own[r] = append(h.runs, got), got
		}
	}
	return h
}

// convict gives r what it was found to do alone, or else what a replica was found to leak alone.
func (h hearing) convict(r *record) {
	run, isOwn := h.own[r]
	if !run.Verdict.IsFinding() {
		i := slices.IndexFunc(h.runs, func(run result.Cell) bool { return run.Verdict == result.Leak && needsSolitude(run) })
		if i < 0 || !slices.ContainsFunc(r.Series, func(s result.Series) bool { return s.Suspect && !rulesOut(run, s) }) {
			return
		}
		run, isOwn = h.runs[i], false
	}
	run.Reason += fmt.Sprintf(" (measured alone on %s)", run.Host)
	r.addFindings(run)
	r.ranAlone = true
	for i := range r.Series {
		s := &r.Series[i]
		switch seen, ok := run.SeriesOf(s.Name); {
		case !ok || s.Verdict == result.Leak || !s.Suspect && seen.Verdict != result.Leak:
		case isOwn:
			*s = seen // the slope that it saw in company is partly its neighbours'
		case s.Suspect && seen.Verdict == result.Leak:
			s.Verdict, s.Suspect = result.Leak, false
			s.Reason = "drifted while soaks shared the host, and with this workload alone on " + run.Host
		}
	}
}

// clear passes each suspect series that is shown not to be r's doing. It reports whether that was
// all of them, and then passes r if nothing else stands in the way.
func (h hearing) clear(r *record, culprits []result.Cell) bool {
	var cleared, open string
	for i := range r.Series {
		s := &r.Series[i]
		if !s.Suspect {
			continue
		}
		why, ok := h.alibi(r, s, culprits)
		if s.Reason = why; ok {
			s.Verdict, s.Suspect = result.Pass, false
			cleared = cmp.Or(cleared, s.Name+" "+why)
		} else {
			open = cmp.Or(open, s.Name+" "+why)
		}
	}
	switch doubt := otherDoubt(r.Cell); {
	case r.Verdict != result.Inconclusive || r.Ending != result.Completed && r.Ending != result.Leaking:
		// Its reason is how it ended, which still holds.
	case open != "":
		r.Reason = open
	case r.Ending == result.Leaking:
		r.Reason = "it was cut short: " + cleared
	case doubt != "":
		r.Reason = doubt
	default:
		r.Verdict, r.Reason = result.Pass, "nothing of its own keeps growing; "+cleared
	}
	return open == ""
}

// otherDoubt says what, blame aside, keeps c from passing.
func otherDoubt(c result.Cell) string {
	for _, s := range c.Series {
		if s.Verdict == result.Inconclusive {
			return s.Name + " " + s.Reason
		}
	}
	for _, name := range slices.Sorted(maps.Keys(c.Budgets)) {
		if _, ok := c.SeriesOf(name); !ok {
			return name + " has a budget, but was not read"
		}
	}
	return ""
}

// alibi says why the growth in s is not r's doing, or why that is not known.
func (h hearing) alibi(r *record, s *result.Series, culprits []result.Cell) (why string, ok bool) {
	const grew = "drifted while soaks shared the host, "
	passed := list.Where(h.runs, func(run result.Cell) bool {
		seen, _ := run.SeriesOf(s.Name)
		return run.Verdict == result.Pass && seen.Verdict == result.Pass
	})
	if len(passed) == 0 {
		detail := "none was run"
		if len(h.runs) > 0 {
			detail = h.runs[0].Reason
		}
		return grew + "and no run alone decided whose doing that is: " + detail, false
	}
	// Either way, the pass is worth what the run alone could see.
	if i := slices.IndexFunc(passed, func(run result.Cell) bool { return rulesOut(run, *s) }); i >= 0 {
		s.RuledOut = ruledOut(passed[i], *s)
		return grew + "but not with this workload alone on " + passed[i].Host, true
	}
	for _, other := range culprits {
		if other.Workload() != r.Workload() && explains(other, s.Name) && overlap(other, r.Cell) {
			s.RuledOut = ruledOut(passed[0], *s)
			return grew + "because of " + other.Title + ", and not with this workload alone", true
		}
	}
	return grew + "and the run alone was too brief to show a drift like that; give this workload a host to itself", false
}

// rulesOut reports whether run passed, and would not have if it had grown as s did.
func rulesOut(run result.Cell, s result.Series) bool {
	seen, _ := run.SeriesOf(s.Name)
	limit := ruledOut(run, s)
	longEnough := s.Onset == nil || seen.SpanSeconds != nil && *seen.SpanSeconds > s.Onset.Seconds
	// An unclear series has no slope to speak of. Only a soak as long shows that it does not recur.
	repeated := s.Shape == "unclear" && s.SpanSeconds != nil && seen.SpanSeconds != nil && *seen.SpanSeconds >= 0.99**s.SpanSeconds
	return run.Verdict == result.Pass && limit != nil && (repeated || math.Abs(*limit) < math.Abs(s.Slope.Value) && longEnough)
}

// ruledOut is the largest slope that run could have missed, if it has one in the unit of s.
func ruledOut(run result.Cell, s result.Series) *float64 {
	if seen, _ := run.SeriesOf(s.Name); seen.Verdict == result.Pass && seen.Slope.Per == s.Slope.Per {
		return seen.RuledOut
	}
	return nil
}

// explains reports whether what c was found to do moves the named host-wide counter. A leak in
// the heap lowers the host's available memory, but it is no excuse for growth in the kernel's.
func explains(c result.Cell, name string) bool {
	return isHostWide(name) && slices.ContainsFunc(c.Findings, func(f result.Finding) bool {
		leaked, _ := counter.Named(f.Counter)
		takesMemory := leaked.Resource == counter.HostMemory
		return isHostWide(f.Counter) || slices.Contains(f.Also, name) || takesMemory && name == counter.SystemAvailable
	})
}

// overlap reports whether a and b were on b's host at the same time, or may have been.
func overlap(a, b result.Cell) bool {
	from, to, ok := stay(a, b.Host)
	otherFrom, otherTo, otherOK := stay(b, b.Host)
	return !ok || !otherOK || !from.After(otherTo) && !otherFrom.After(to)
}

// stay is when c's last attempt on host began and ended, reruns aside.
func stay(c result.Cell, host string) (from, to time.Time, ok bool) {
	for _, a := range slices.Backward(c.Attempts) {
		if a.Purpose != alone.purpose && a.Host == host {
			return a.Started, a.Ended, !a.Started.IsZero() && !a.Ended.IsZero()
		}
	}
	return from, to, false
}

// runInFull gives a cleared cell the full length that a pass needs.
func (d *docket) runInFull(r *record) {
	c := r.Cell.Cell
	got, ok := d.again(r, full, c)
	if !got.Verdict.IsFinding() && isSuspect(got) {
		c.Host, c.GPUUUID, c.Alone = got.Host, got.GPUUUID, true
		got, ok = d.again(r, fullAlone, c)
	}
	switch {
	case !ok:
	case got.Verdict.IsFinding() || got.Ending == result.Completed:
		r.adopt(got)
		r.ranAlone = c.Alone
	default:
		r.Reason += "; the rerun at full length decided nothing: " + got.Reason
	}
}

// needsSolitude reports whether c has a finding that a shared host could only raise as a suspicion.
func needsSolitude(c result.Cell) bool {
	return slices.ContainsFunc(c.Findings, func(f result.Finding) bool { return isHostWide(f.Counter) || f.Kind == result.KindSlowdown })
}

func isHostWide(name string) bool {
	c, _ := counter.Named(name)
	return c.Scope == counter.Host
}
