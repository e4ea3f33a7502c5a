package judge_test

import (
	"math"
	"testing"

	"github.com/gpusoak/gpusoak/internal/cell"
	"github.com/gpusoak/gpusoak/internal/counter"
	"github.com/gpusoak/gpusoak/internal/judge"
	"github.com/gpusoak/gpusoak/internal/result"
)

func TestBlame(t *testing.T) {
	const used = counter.DeviceUsed
	var (
		leak      = []result.Verdict{result.Leak}
		notLeak   = []result.Verdict{result.Pass, result.Inconclusive}
		notPassed = []result.Verdict{result.Leak, result.Inconclusive}
	)
	for name, c := range map[string]struct {
		seconds float64
		plant   func(s *soak)
		want    []result.Verdict
	}{
		"240 bytes a pass":     {5, func(s *soak) { s.add(slab, s.folded(perIteration(240))).add(slab, s.white(100*kib)) }, leak},
		"4 bytes a pass":       {hour, func(s *soak) { s.add(slab, s.folded(perIteration(4))) }, leak},
		"a pinned page a pass": {3, func(s *soak) { s.add(counter.PinnedPages, perIteration(1).inStairs(125)) }, leak},
		"their slab":           {20, func(s *soak) { s.add(slab, s.folded(perSecond(5*mib))) }, notLeak},
		"their device memory":  {20, func(s *soak) { s.add(used, perSecond(64*mib).inStairs(64*mib)) }, notLeak},
		"ours, in a container": {5, func(s *soak) { s.add(used, perIteration(10*kib).inStairs(2*mib)) }, leak},
		"ours, with its heap":  {5, func(s *soak) { s.add(used, perIteration(512).inStairs(2*mib)).add(heap, perIteration(800)) }, leak},
		"ours, on an idle GPU": {600, func(s *soak) { s.add(used, perIteration(2).inStairs(2*mib)).add(counter.Neighbours, level) }, leak},
		"shifts":               {600, func(s *soak) { s.add(slab, s.visitors(10, 60*mib)).add(slab, s.white(100*kib)) }, []result.Verdict{result.Pass}},
		"a ramp under shifts":  {600, func(s *soak) { s.add(slab, s.visitors(10, 200*mib)).add(slab, perIteration(16)) }, notPassed},
		"under dense shifts":   {600, func(s *soak) { s.add(slab, s.visitors(60, 200*mib)).add(slab, perIteration(16)) }, notPassed},
	} {
		for seed := range uint64(20) {
			s := newSoak(seed, c.seconds)
			c.plant(s)
			if j := s.judged(); j.Verdict != c.want[0] && j.Verdict != c.want[len(c.want)-1] {
				t.Errorf("%s, seed %d: %s, want %v", name, seed, j.Reason, c.want)
			}
		}
	}
}

func TestANeighboursLeakIsTakenOutOfOurs(t *testing.T) {
	j := newSoak(1, 60).add(slab, perSecond(5*mib)).add(slab, perIteration(240)).judged()
	if got := named(t, j, slab); got.Verdict != result.Leak || math.Abs(got.Slope.Value-240) > 12 {
		t.Errorf("got %+v", got)
	}
	expect(t, newSoak(1, 60).add(slab, perSecond(mib)).judged(), result.Pass, "just as fast at rest")
}

func TestWithoutRestsOnlyANeighbourCastsDoubt(t *testing.T) {
	s := newSoak(1, 20).add(slab, perSecond(5*mib))
	s.Phase = nil
	expect(t, s.judged(), result.Leak, "kernel memory")
	expect(t, judge.Samples(s.Table, judge.Options{Look: 1}), result.Inconclusive, "no rest")
	expect(t, s.add(counter.Neighbours, func(instant) float64 { return 1 }).judged(), result.Inconclusive, "another process")
}

func TestSlabThatDriftsAsInCleanLoopsNeedsABudget(t *testing.T) {
	const drift = 33.0 * kib / copyRate
	expect(t, newSoak(1, 8*minute).add(slab, perIteration(drift)).judged(), result.Pass, "")
	s := newSoak(1, 4*hour).add(slab, perIteration(drift))
	expect(t, s.judged(), result.Inconclusive, "a budget for it would decide")
	budgets := map[string]cell.Budget{slab: {Amount: 10 * mib, Per: "hour"}}
	expect(t, judge.Samples(s.Table, judge.Options{Budgets: budgets}), result.Leak, "kernel memory")
}

// A slow loop or a slow meter has one checkpoint a second, which is too few to show the stairs of a lagging counter.
func TestAnothersLeakIsNotBlamedOnRareCheckpoints(t *testing.T) {
	blamed := 0
	for seed := range uint64(1000) {
		s := pacedSoak(seed, minute, 1, steadily).add(heap, level)
		if s.add(slab, s.folded(perSecond((150+300*s.Float64())*kib))).judged().Verdict == result.Leak {
			blamed++
		}
	}
	if blamed > 1 {
		t.Errorf("%d of 1,000 were blamed", blamed)
	}
}

func TestASharedHostRaisesOnlySuspicion(t *testing.T) {
	shared := judge.Options{Shared: true}
	s := newSoak(1, 30).add(slab, perIteration(400))
	j := judge.Samples(s.Table, shared)
	if got := named(t, j, slab); j.Verdict != result.Inconclusive || !got.Suspect || got.Shape != "ramp" || j.NeedSeconds != 0 {
		t.Errorf("got %+v", j)
	}

	j = judge.Samples(s.add(heap, perIteration(4000)).add(counter.SystemAvailable, perIteration(-4400)).Table, shared)
	if !named(t, j, slab).Suspect || named(t, j, counter.SystemAvailable).Verdict != result.Leak || len(j.Findings) != 1 {
		t.Errorf("a leak of heap accounts for available memory, but not for slab: %+v", j)
	}
}

// firstLeak looks at a soak as it goes, and gives the seconds of load at the first look that finds a leak.
func firstLeak(s *soak) (seconds float64, found bool) {
	look, next := 0, 1.0
	for row, now := range s.Seconds {
		if now < next {
			continue
		}
		look, next = look+1, now+min(now/4, minute)
		if judge.Samples(rows(s.Table, 0, row+1, 1), judge.Options{Look: look}).Verdict == result.Leak {
			return s.load[row], true
		}
	}
	return 0, false
}

func TestInterimLooks(t *testing.T) {
	expect(t, judge.Samples(newSoak(1, 30).Table, judge.Options{Look: 3}), result.Inconclusive, "so far")
	for seed := range uint64(10) {
		for name, plant := range map[string]func(*soak) *soak{
			"heap":        func(s *soak) *soak { return s.add(heap, perIteration(256)) },
			"slab":        func(s *soak) *soak { return s.add(slab, s.folded(perIteration(240))).add(slab, s.white(50*kib)) },
			"descriptors": func(s *soak) *soak { return s.add(counter.FDs, perIteration(0.01).inStairs(1)) },
		} {
			if seconds, found := firstLeak(plant(newSoak(seed, 20))); !found || seconds > 5 {
				t.Errorf("%s, seed %d: found %v after %v s", name, seed, found, seconds)
			}
		}
		s := newSoak(seed, 30)
		if seconds, found := firstLeak(s.add(slab, s.folded(perSecond(5*mib)))); found {
			t.Errorf("seed %d: blamed for a neighbour after %v s", seed, seconds)
		}
	}
}
