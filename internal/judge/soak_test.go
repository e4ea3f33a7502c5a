package judge_test

import (
	"math"
	"math/rand/v2"

	"github.com/gpusoak/gpusoak/internal/counter"
	"github.com/gpusoak/gpusoak/internal/judge"
	"github.com/gpusoak/gpusoak/internal/samples"
)

const (
	kib    = 1 << 10
	mib    = 1 << 20
	minute = 60
	hour   = 3600
	// copyRate is the iterations per second of the asynchronous copy.
	copyRate = 24000
)

// soak is a synthetic table, with checkpoints and rests spaced as a real soak spaces them.
type soak struct {
	*samples.Table
	*rand.Rand
	load []float64 // seconds of load before each row
}

// newSoak has level counters for the process's heap and the host's slab.
func newSoak(seed uint64, seconds float64) *soak {
	s := pacedSoak(seed, seconds, 0, steadily)
	return s.add(counter.HeapInUse, level).add(counter.SlabUnreclaimable, level)
}

func steadily(float64) float64 { return copyRate }

// pacedSoak has no counters. Its checkpoints are at least gap seconds apart, unless a rest is due. pace gives the
// iterations per second after so many seconds of load.
func pacedSoak(seed uint64, seconds, gap float64, pace func(load float64) float64) *soak {
	s := &soak{Table: &samples.Table{}, Rand: rand.New(rand.NewPCG(seed, math.Float64bits(seconds)))}
	var now, load, iteration float64
	row := func(phase samples.Phase) {
		s.Seconds, s.Iteration = append(s.Seconds, now), append(s.Iteration, iteration)
		s.Phase, s.load = append(s.Phase, phase), append(s.load, load)
	}
	row(samples.Checkpoint)
	// One rest lies somewhere in each slot: of 2 s at first, then of 20 s.
	for slot, restAt := 0.0, 1.7*s.Float64(); load < seconds; {
		rate := pace(load)
		done := math.Ceil(min(max(now/256, 0.02, gap), 5, max(restAt-now, 1e-9)) * rate)
		took := done / rate * (1 + 0.02*s.NormFloat64())
		now, load, iteration = now+took, load+took, iteration+done
		row(samples.Checkpoint)
		if now < restAt-0.01 {
			continue
		}
		period, steps := restPlan(slot)
		for range steps {
			now += restStep
			row(samples.Rest)
		}
		slot += period
		period, steps = restPlan(slot)
		restAt = slot + s.Float64()*(period-float64(steps)*restStep)
	}
	return s
}

const restStep = 0.3

func restPlan(slot float64) (period float64, steps int) {
	if slot < 20 {
		return 2, 1
	}
	return 20, 3
}

// instant is where a row lies on each axis.
type instant struct{ seconds, load, iteration float64 }

type signal func(instant) float64

func level(instant) float64 { return 0 }

func perIteration(amount float64) signal {
	return func(at instant) float64 { return amount * at.iteration }
}

// perSecond grows at rest as well, as another program's leak does.
func perSecond(amount float64) signal {
	return func(at instant) float64 { return amount * at.seconds }
}

func (f signal) inStairs(size float64) signal {
	return func(at instant) float64 { return math.Floor(f(at)/size) * size }
}

// add adds f to a column, which it creates if need be.
func (s *soak) add(name string, f signal) *soak {
	values := s.Column(name)
	if values == nil {
		values = make([]float64, len(s.Seconds))
		s.Columns = append(s.Columns, samples.Column{Name: name, Values: values})
	}
	for i := range values {
		values[i] += f(instant{s.Seconds[i], s.load[i], s.Iteration[i]})
	}
	return s
}

func (s *soak) length() float64 { return s.Seconds[len(s.Seconds)-1] }

// visitors is the memory of n programs, each of which comes and goes at random moments. Some are
// there before the soak, and some stay after it.
func (s *soak) visitors(n int, size float64) signal {
	type visit struct{ from, to, size float64 }
	visits := make([]visit, n)
	for i := range visits {
		from := s.length() * (1.5*s.Float64() - 0.5)
		visits[i] = visit{from, from + s.length()*s.Float64()/2, size * (0.5 + s.Float64())}
	}
	return func(at instant) (sum float64) {
		for _, v := range visits {
			if v.from <= at.seconds && at.seconds < v.to {
				sum += v.size
			}
		}
		return sum
	}
}

// folded shows f as the kernel does: once a second, or when one CPU has held back as much as in the traces.
func (s *soak) folded(f signal) signal {
	shown, next := 0.0, s.Float64()
	var before instant
	return func(at instant) float64 {
		if at.seconds >= next {
			next += math.Floor(at.seconds - next)
			share := (next - before.seconds) / (at.seconds - before.seconds)
			shown, next = f(before)+share*(f(at)-f(before)), next+1
		}
		const heldBack = 256 * kib
		shown += math.Floor((f(at)-shown)/heldBack) * heldBack
		before = at
		return shown
	}
}

// rare jumps by size at random moments of load, once in so many seconds on average.
func (s *soak) rare(size, seconds float64) signal {
	sum, next := 0.0, seconds*s.ExpFloat64()
	return func(at instant) float64 {
		for ; next <= at.load; next += seconds * s.ExpFloat64() {
			sum += size
		}
		return sum
	}
}

func (s *soak) white(sigma float64) signal {
	return func(instant) float64 { return sigma * s.NormFloat64() }
}

func (s *soak) judged() judge.Judgement { return judge.Samples(s.Table, judge.Options{}) }
