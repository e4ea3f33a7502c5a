package analysis

import (
	"encoding/json"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/gpusoak/gpusoak/internal/counter"
	"github.com/gpusoak/gpusoak/internal/logs"
	"github.com/gpusoak/gpusoak/internal/result"
)

const mib = 1 << 20

// line is n samples in MiB.
func line(n int, from, step float64) []float64 {
	y := make([]float64, n)
	for i := range y {
		y[i] = from + step*float64(i)
	}
	return y
}

func level(n int, at float64) []float64 { return line(n, at, 0) }

// trace samples a counter once a second.
func trace(name string, parts ...[]float64) Trace {
	c, _ := counter.Named(name)
	t := Trace{Counter: c, Per: result.PerSecond, Y: slices.Concat(parts...)}
	for i := range t.Y {
		t.X, t.Y[i] = append(t.X, float64(i)), t.Y[i]*mib
	}
	return t
}

func gpu(parts ...[]float64) Trace { return trace(counter.DeviceUsed, parts...) }

func TestPrograms(t *testing.T) {
	idle, loading := level(20, 3), []float64{400, 2500, 2500, 5200, 7900}
	shared := gpu(line(100, 9000, 10))
	shared.Shared = true
	broken := gpu(level(50, 4000), level(50, 6000))
	for i := 50; i < 100; i++ {
		broken.X[i] += 86400
	}
	for _, c := range []struct {
		name      string
		trace     Trace
		verdict   result.Verdict
		stretches int
		slope     float64 // MiB a second, of a leak
	}{
		{"a short leak, all returned at exit", gpu([]float64{75, 75, 274, 286, 298, 310, 320, 330, 340, 352, 364, 376, 386, 396, 408, 418, 430, 442, 454, 75, 75, 75}), result.Leak, 1, 11},
		{"a leak from end to end", gpu(line(300, 5000, 2)), result.Leak, 1, 2},
		{"a leak after loading", gpu(idle, loading, line(100, 8000, 5), idle), result.Leak, 1, 5},
		{"a leak after a slow start", gpu(idle, line(30, 400, 250), line(170, 8000, 5), idle), result.Leak, 1, 5},
		{"a leak and a teardown", gpu(idle, line(100, 4000, 8), level(8, 1800), idle), result.Leak, 1, 8},
		{"a leak beside a steady tenant", gpu(level(30, 20000), line(100, 23000, 10), level(90, 20000)), result.Leak, 1, 10},
		{"a leak that leaves a tenant behind", gpu(idle, line(100, 4000, 8), level(200, 600)), result.Leak, 2, 8},
		{"a late leak", gpu(idle, level(200, 4000), line(100, 4000, 6), idle), result.Leak, 1, 6},
		{"the second run leaks", gpu(idle, level(80, 4000), idle, line(80, 4000, 9), idle), result.Leak, 2, 9},
		{"a leaking job, restarted at once", gpu(line(60, 900, 9), level(1, 0), line(60, 900, 9)), result.Leak, 2, 9},
		{"a process that leaks and exits", trace(counter.RSS, []float64{1, 90}, line(100, 300, 3), []float64{200, 0}), result.Leak, 1, 3},
		{"loading, then level", gpu(idle, loading, level(100, 8000), idle), result.Pass, 1, 0},
		{"a slow start, then level", gpu(idle, line(40, 400, 190), level(100, 8000), idle), result.Pass, 1, 0},
		{"each run larger than the last", gpu(idle, level(40, 2000), idle, level(40, 4000), idle, level(40, 8000)), result.Pass, 3, 0},
		{"a cache that empties", gpu(slices.Repeat(line(50, 2000, 20), 8)), result.Pass, 1, 0},
		{"a cache that rests empty", gpu(slices.Repeat(slices.Concat(level(10, 2000), line(40, 2000, 40)), 8)), result.Pass, 1, 0},
		{"growth under the floor", gpu(line(100, 40000, 2)), result.Pass, 1, 0},
		{"an idle GPU", gpu(idle), result.Pass, 1, 0},
		{"a glimpse of another program", gpu(idle, level(3, 500), idle, level(80, 4000)), result.Pass, 2, 0},
		{"two days' logs in one", broken, result.Pass, 2, 0},
		{"a few phases", gpu(idle, level(20, 1000), level(20, 2000), level(20, 3000), level(20, 4000), level(20, 5000), level(9, 6000)), result.Inconclusive, 1, 0},
		{"only a glimpse", gpu(idle, line(9, 500, 100), idle), result.Inconclusive, 1, 0},
		{"a shared GPU", shared, result.Inconclusive, 1, 0},
		{"no samples", gpu(), result.Inconclusive, 1, 0},
		{"nothing read", gpu(level(30, math.NaN())), result.Inconclusive, 1, 0},
	} {
		t.Run(c.name, func(t *testing.T) {
			s := Program(c.trace)
			if s.Verdict != c.verdict || len(s.Stretches) != c.stretches {
				t.Errorf("%s in %d stretches: %s", s.Verdict, len(s.Stretches), s.Reason)
			}
			if c.verdict == result.Leak && math.Abs(s.Slope.Value/mib-c.slope) > c.slope/20 {
				t.Errorf("the slope is %g MiB/s, want %g", s.Slope.Value/mib, c.slope)
			}
		})
	}
}

func TestNoiseNeitherMakesNorHidesALeak(t *testing.T) {
	const jobs = 200
	random := rand.New(rand.NewPCG(1, 2))
	job := func(step float64) Trace {
		running, wander := line(60+random.IntN(600), 6000, step), 0.0
		for i := range running {
			wander = 0.9*wander + 15*random.NormFloat64()
			running[i] += wander
		}
		return gpu(level(random.IntN(30), 3), line(random.IntN(12), 400, 450), running, level(random.IntN(30), 3))
	}
	found := 0
	for range jobs {
		if s := Program(job(0)); s.Verdict == result.Leak {
			t.Errorf("a clean job %s", s.Reason)
		}
		switch s := Program(job(15)); s.Verdict {
		case result.Leak:
			found++
		case result.Pass:
			t.Errorf("a leaking job %s", s.Reason)
		}
	}
	if found < jobs*9/10 {
		t.Errorf("found %d leaks of %d", found, jobs)
	}
}

func TestOnlyTheWorstStretchesAreListed(t *testing.T) {
	run := slices.Concat(level(2, 3), level(15, 900))
	s := Program(gpu(slices.Repeat(run, 2*maxListed), level(2, 3), line(30, 900, 20)))
	if last := s.Stretches[len(s.Stretches)-1]; len(s.Stretches) != maxListed || last.Verdict != result.Leak || !strings.Contains(s.Reason, "1 of 201") {
		t.Errorf("%d stretches, the last a %s: %s", len(s.Stretches), last.Verdict, s.Reason)
	}
}

func FuzzLog(f *testing.F) {
	f.Add("75 75 274 286 298 310 320 330 340 352 364 376 386 396 408 418 430 442 454 75 75 75")
	f.Add("t,used\n" + strings.Repeat("1,0\n2,1e20\n9,-3\n", 9))
	f.Fuzz(func(t *testing.T, text string) {
		if file, err := Log("", strings.NewReader(text), logs.Options{Unit: "MiB"}); err == nil {
			if _, err := json.Marshal(file.Series); err != nil {
				t.Fatal(err)
			}
		}
	})
}
