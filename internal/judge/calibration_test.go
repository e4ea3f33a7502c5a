package judge_test

import (
	"flag"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/gpusoak/gpusoak/internal/counter"
	"github.com/gpusoak/gpusoak/internal/judge"
	"github.com/gpusoak/gpusoak/internal/result"
	"github.com/gpusoak/gpusoak/internal/units"
)

var full = flag.Bool("calibrate", false, "run the calibration at full size, for the figures in docs/verdicts.md")

var lengths = []float64{minute, 5 * minute, 30 * minute, 4 * hour, 12 * hour}

// A trace lends its noise to soaks of up to this many times its own length.
const reach = 100

// referenceFloors are the floors that the targets are stated in, apart from those that the judge uses.
var referenceFloors = map[string]float64{
	counter.DeviceUsed: 6 * mib, counter.DeviceProcess: 6 * mib, counter.BAR1Used: 6 * mib, counter.HeapInUse: 256 * kib,
	counter.RSS: 2 * mib, counter.RSSAnon: 2 * mib, counter.Virtual: 256 * mib, counter.Threads: 8, counter.FDs: 8, counter.Mappings: 16,
	counter.SlabUnreclaimable: 8 * mib, counter.VmallocUsed: 2 * mib, counter.PinnedPages: 512,
	counter.SystemUnattributed: 128 * mib, counter.SystemAvailable: 128 * mib,
}

// cells makes synthetic soaks whose noise is that of the clean traces.
type cells []recording

// size picks the size of an experiment.
func size(small, large uint64) uint64 {
	if *full {
		return large
	}
	return small
}

// clean has the given counters, and its checkpoints are spaced for a meter that takes as long as on an H100.
func (c cells) clean(seed uint64, seconds float64, counters ...counter.Counter) *soak {
	const stall = 0.0015
	gap := max(min(200*stall, seconds/64), min(1000*stall, judge.WarmUp(seconds)/256))
	return c.spaced(seed, seconds, gap, counters...)
}

// Even seeds give stationary noise, and odd ones random walks.
func (c cells) spaced(seed uint64, seconds, gap float64, counters ...counter.Counter) *soak {
	s := pacedSoak(seed, seconds, gap, steadily)
	eligible := slices.DeleteFunc(slices.Clone(c), func(r recording) bool { return r.seconds*reach < seconds })
	r := eligible[s.IntN(len(eligible))]
	for _, k := range counters {
		s.add(k.Name, s.noisy(r.noises[k.Name], seed%2 == 1, r.seconds))
	}
	return s.add(counter.Neighbours, level)
}

// leaking judges one counter that grows steadily by so much in all, and gives its true slope.
func (c cells) leaking(t *testing.T, seed uint64, seconds float64, k counter.Counter, growth float64) (result.Series, float64) {
	s := c.clean(seed, seconds, k)
	truth := growth / s.Iteration[s.Len()-1]
	ramp := perIteration(truth)
	switch {
	case k.Resource == counter.DeviceMemory || k.Resource == counter.BAR1:
		ramp = ramp.inStairs(2 * mib)
	case k.Unit != counter.Bytes:
		ramp = ramp.inStairs(1)
	case k.Scope == counter.Host && k.Name != counter.VmallocUsed:
		ramp = s.folded(ramp)
	}
	if k.Falls {
		return named(t, s.add(k.Name, func(at instant) float64 { return -ramp(at) }).judged(), k.Name), -truth
	}
	return named(t, s.add(k.Name, ramp).judged(), k.Name), truth
}

// tally counts how ramps fared.
type tally struct{ ramps, found, passed, covered, narrow float64 }

func (n *tally) add(s result.Series, truth float64) {
	count := func(sum *float64, yes bool) {
		if yes {
			*sum++
		}
	}
	found, slack := s.Verdict == result.Leak, 1e-9*math.Abs(truth)
	n.ramps++
	count(&n.found, found)
	count(&n.passed, s.Verdict == result.Pass)
	count(&n.covered, found && s.Slope.Low-slack <= truth && truth <= s.Slope.High+slack)
	count(&n.narrow, found && s.Slope.High-s.Slope.Low <= 0.5*math.Abs(s.Slope.Value))
}

func (n tally) String() string {
	return fmt.Sprintf("%.0f ramps: %.2f%% found, %.0f passed; of those found %.1f%% covered, %.1f%% within 25%%",
		n.ramps, 100*n.found/n.ramps, n.passed, 100*n.covered/n.found, 100*n.narrow/n.found)
}

func (n tally) check(t *testing.T) {
	t.Helper()
	t.Log("all:", n)
	if n.found < 0.99*n.ramps || n.covered < 0.9*n.found || n.narrow < 0.9*n.found {
		t.Error("want 99% found, and 90% of the intervals covering and narrow")
	}
}

func TestCalibrationOfCleanCells(t *testing.T) {
	c := cells(cleanRecordings(t))
	var all, leaks uint64
	for _, seconds := range lengths {
		verdicts := [2]map[result.Verdict]int{{}, {}}
		for seed := range size(10, 800) {
			j := c.clean(seed, seconds, counter.Metered...).judged()
			verdicts[seed%2][j.Verdict]++
			if all++; j.Verdict == result.Leak {
				t.Logf("seed %d %s", seed, j.Reason)
				leaks++
			}
		}
		t.Logf("%s: stationary %v, random walk %v", units.Seconds(seconds), verdicts[0], verdicts[1])
		if passes := verdicts[0][result.Pass] + verdicts[1][result.Pass]; uint64(passes) < size(10, 800)*9/10 {
			t.Errorf("only %d passed", passes)
		}
	}
	if leaks*1000 > all {
		t.Errorf("%d false leaks in %d cells", leaks, all)
	}
}

func TestCalibrationOfRampsAtFourFloors(t *testing.T) {
	c := cells(cleanRecordings(t))
	var all tally
	for _, seconds := range lengths {
		var these tally
		for _, k := range counter.Metered {
			if k.Scope == counter.Host {
				continue
			}
			for seed := range size(4, 100) {
				s, truth := c.leaking(t, seed, seconds, k, 4*referenceFloors[k.Name])
				these.add(s, truth)
				all.add(s, truth)
			}
		}
		t.Logf("%s: %v", units.Seconds(seconds), these)
	}
	all.check(t)
}

// The smallest slope is the first of a ladder of doublings at which 99% of the ramps are found.
func TestCalibrationOfHostWideRamps(t *testing.T) {
	c := cells(cleanRecordings(t))
	var all tally
	for _, k := range counter.Metered {
		if k.Scope != counter.Host {
			continue
		}
		var row []string
		for _, seconds := range lengths[:size(2, 5)] {
			growth, runs := 4*referenceFloors[k.Name], size(10, 100)
			for ; ; growth *= 2 {
				if growth > 1e6*referenceFloors[k.Name] {
					t.Fatalf("no ramp of %s is found in %v s", k.Name, seconds)
				}
				these, before := tally{}, all
				for seed := uint64(0); seed < runs && these.ramps-these.found <= float64(runs/100); seed++ {
					s, truth := c.leaking(t, seed, seconds, k, growth)
					these.add(s, truth)
					all.add(s, truth)
				}
				if these.ramps == float64(runs) && these.found >= 0.99*these.ramps {
					break
				}
				all = before
			}
			row = append(row, fmt.Sprintf("%s: %s/s", units.Seconds(seconds), units.Number(growth/seconds/perKiB(k))))
		}
		t.Logf("%s, in KiB or pages: %s", k.Name, strings.Join(row, ", "))
	}
	all.check(t)
}

func perKiB(k counter.Counter) float64 {
	if k.Unit == counter.Bytes {
		return kib
	}
	return 1
}

// Others come and go, or leak, on the host. Every look of a running soak has its chance to go wrong.
func TestCalibrationBesideOthers(t *testing.T) {
	c := cells(cleanRecordings(t))
	kernel, _ := counter.Named(slab)
	for name, other := range map[string]func(s *soak) signal{
		"shifts": func(s *soak) signal { return s.visitors(1+s.IntN(30), 10*mib*math.Pow(30, s.Float64())) },
		"a leak": func(s *soak) signal { return s.folded(perSecond(100 * kib * math.Pow(100, s.Float64()))) },
	} {
		var runs, final, early uint64
		for _, seconds := range lengths[:size(2, 4)] {
			for seed := range size(5, 500) {
				s := c.clean(seed, seconds, kernel)
				if runs++; s.add(slab, other(s)).judged().Verdict == result.Leak {
					final++
				}
				if seconds <= 5*minute {
					if _, found := firstLeak(s); found {
						early++
					}
				}
			}
		}
		t.Logf("beside %s: %d of %d blamed at the end, and %d of %d at any look", name, final, runs, early, 2*size(5, 500))
		if (final+early)*500 > runs {
			t.Errorf("beside %s the workload is blamed too often", name)
		}
	}
}

// A soak that is to stop early keeps its checkpoints close, whatever they cost.
func TestCalibrationOfLooks(t *testing.T) {
	c := cells(cleanRecordings(t))
	for seed := range size(2, 200) {
		if seconds, found := firstLeak(c.spaced(seed, 10*minute, 0, counter.Metered...)); found {
			t.Errorf("seed %d: a clean soak was stopped after %v s", seed, seconds)
		}
	}
	kernel, _ := counter.Named(slab)
	var times []float64
	var final uint64
	for seed := range size(10, 500) {
		s := c.spaced(seed, 20, 0, kernel)
		seconds, found := firstLeak(s.add(slab, s.folded(perIteration(240))))
		if times = append(times, seconds); !found {
			t.Errorf("seed %d: 240 bytes a pass were never found", seed)
		}
		if at5, _ := slices.BinarySearch(s.load, 5); judge.Samples(rows(s.Table, 0, at5, 1), judge.Options{}).Verdict == result.Leak {
			final++
		}
	}
	slices.Sort(times)
	t.Logf("240 bytes a pass of slab: %d of %d found by a soak of 5 s; by looks, half after %.1f s of load and all after %.1f s",
		final, len(times), times[len(times)/2], times[len(times)-1])
}
