package soak

import (
	"math"
	"math/rand/v2"
	"time"

	"github.com/gpusoak/gpusoak/internal/cell"
	"github.com/gpusoak/gpusoak/internal/judge"
	"github.com/gpusoak/gpusoak/internal/scenario"
)

// pace decides when the load reports, when it rests and when it has run its length.
// Its times are seconds since the first checkpoint.
type pace struct {
	length        float64
	minIterations int64
	maxIterations int64 // under a virtual clock; otherwise 0
	virtual       bool
	hurried       bool    // it is to stop at the first certainty, so samples matter more than iterations
	stall         float64 // how long the load usually waits at a checkpoint

	started bool
	origin  float64   // the load's clock at the first checkpoint
	wall    time.Time // and ours
	now     float64

	restEnd float64 // of the rest under way
	rested  float64
}

func newPace(c cell.Cell, s scenario.Scenario, virtual bool) pace {
	p := pace{length: float64(c.Duration), minIterations: max(s.MinIterations, 1), virtual: virtual, hurried: c.StopEarly}
	if virtual {
		p.maxIterations = 10 * s.MinIterations
	}
	return p
}

// advanceTo takes the time from the load, whose clock may be virtual.
func (p *pace) advanceTo(clock float64) {
	if !p.started {
		p.started, p.origin, p.wall = true, clock, time.Now()
	}
	p.now = max(p.now, clock-p.origin)
}

// advance takes the time from the wall, while the load is silent.
func (p *pace) advance() {
	if p.started && !p.virtual {
		p.now = max(p.now, time.Since(p.wall).Seconds())
	}
}

func (p *pace) done(iterations int64) float64 {
	if !p.started || p.length == 0 {
		return 0
	}
	done := min(p.now/p.length, float64(iterations)/float64(p.minIterations), 1)
	if p.virtual {
		done = max(done, float64(iterations)/float64(p.maxIterations))
	}
	return done
}

// stalled takes the length of one checkpoint. A single slow one counts for little.
func (p *pace) stalled(took time.Duration) {
	if !p.virtual && !p.hurried {
		p.stall += (min(took.Seconds(), 2*p.stall+0.001) - p.stall) / 4
	}
}

// interval grows with the soak's age, so that a soak of seconds has enough samples and one of days no more
// than it needs. The meter takes at most 1/200 of the time, if that leaves a soak 64 checkpoints. Waking up costs
// a load as much again, so in the warm-up, which the final verdict leaves out, the meter takes 1/1000, if that is
// no sparser than what follows.
func (p *pace) interval() float64 {
	warmingUp := min(1000*p.stall, judge.WarmUp(p.length)/256)
	return min(max(p.now/256, 0.02, min(200*p.stall, p.length/64), warmingUp), 5)
}

// schedule puts one rest in every slot of the wall clock. So all soaks on a host rest together, with no
// need to talk. Where in its slot a rest falls is random, or a periodic job could always miss it.
type schedule struct{ slot, rest float64 }

var (
	steady = schedule{slot: 20, rest: 0.9}
	young  = schedule{slot: 2, rest: 0.3} // as well, until the steady rests have had time to say something
)

// next gives the first rest that has not ended at the given time.
func (s schedule) next(at float64) (begin, end float64) {
	for slot := math.Floor(at / s.slot); ; slot++ {
		begin = slot*s.slot + rand.New(rand.NewPCG(uint64(slot), uint64(s.slot))).Float64()*(s.slot-s.rest)
		// Too little of a rest is left to learn from if the load comes late to it.
		if end = begin + s.rest; end-at > s.rest/3 {
			return begin, end
		}
	}
}

func (p *pace) nextRest() (begin, end float64) {
	var offset float64
	if !p.virtual {
		offset = float64(time.Now().UnixMicro())/1e6 - p.now
	}
	begin, end = steady.next(offset + p.now)
	if b, e := young.next(offset + p.now); p.now < steady.slot && b < begin {
		begin, end = b, e
	}
	return begin - offset, end - offset
}

// restStep is the longest that the load sleeps between two samples of a rest.
const restStep = 0.3

// order says what the load does next: it rests or runs for the given time.
func (p *pace) order() (rest bool, seconds float64) {
	const slack = 0.002
	begin, end := p.nextRest()
	if p.now >= p.restEnd && begin <= p.now+slack && p.now > 0 {
		p.restEnd = end
	}
	if left := p.restEnd - p.now; left > slack {
		seconds = left / math.Ceil(left/restStep-slack)
		p.rested += seconds
		return true, seconds
	}
	p.restEnd = 0
	seconds = p.interval()
	for _, due := range []float64{begin, p.length} {
		if due > p.now {
			seconds = min(seconds, due-p.now)
		}
	}
	return false, seconds
}

func (p *pace) resting() bool { return p.restEnd > 0 }

// stopAt is an iteration at which the load reports in any case. It gives a loop that is over in no time enough
// samples, and ends one that is bound by its iterations on the dot. After that the strides grow gradually until the
// clock takes over, since a few long ones after many short ones would make a steady leak look like a few jumps.
func (p *pace) stopAt(iterations int64) int64 {
	for _, limit := range []int64{p.minIterations, p.maxIterations} {
		if iterations < limit {
			return min(iterations+max(limit/64, 1), limit)
		}
	}
	return iterations + max(iterations/4, 1)
}
