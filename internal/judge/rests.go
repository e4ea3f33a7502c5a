package judge

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/gpusoak/gpusoak/internal/counter"
	"github.com/gpusoak/gpusoak/internal/slope"
)

// blameRisk is how many times a ramp's risk the comparison with the rests may take. It can be
// generous, since only a counter that is already a ramp comes to it.
const blameRisk = 20

// jumpDeviations is how many median deviations make a jump: six standard deviations of normal noise.
const jumpDeviations = 9

// comparison is how fast a counter grew under load and at rest, per second.
type comparison struct {
	load, rest               float64
	err                      float64 // of their difference, were the rests like any other time
	restErr                  float64
	sigmas                   float64 // how many errs make a difference certain
	rests                    float64
	loadSeconds, restSeconds float64
}

func (c comparison) margin() float64    { return c.sigmas * c.err }
func (c comparison) ownAtMost() float64 { return c.load - c.rest + c.margin() }
func (c comparison) goesOnAtRest() bool { return c.rest > 2*c.restErr && c.rest > c.load/20 }

// ours reports whether the load adds growth of its own, beyond doubt and beyond the floor. It must
// also be a fair part of the whole: a busy neighbour runs a little faster or slower while we rest.
func (c comparison) ours(s *series) bool {
	own := c.load - c.rest
	return own > c.margin() && own > c.load/5 && (own*c.loadSeconds > s.options.Floor || !c.goesOnAtRest() || own > c.load/2)
}

// theirs reports whether the rests leave the load no more growth than the floor.
func (c comparison) theirs(s *series) bool {
	return c.goesOnAtRest() && c.ownAtMost() < c.load/4 && c.ownAtMost()*c.loadSeconds <= s.options.Floor
}

// window is a change of a counter and the time it took.
type window struct{ change, seconds float64 }

// compareRests compares the rests during a fit with stretches of load that are as long.
func (a *attempt) compareRests(s *series) (c comparison, ok bool) {
	if a.pace(s.fit) == 0 {
		return c, false
	}
	from := a.rows[a.at(s.fit.From)]
	resting := a.restWindows(s, from)
	if len(resting) == 0 {
		return c, false
	}
	loaded := a.loadWindows(s, from, medianOf(resting, func(w window) float64 { return w.seconds }))
	loaded, resting = withoutJumps(loaded, resting, s.fit.Slope.Value*a.pace(s.fit))
	if len(loaded) < 3 {
		return c, false
	}

	var loadSpread, restSpread float64
	c.load, loadSpread, c.loadSeconds = rateOf(loaded)
	c.rest, restSpread, c.restSeconds = rateOf(resting)
	c.rests = float64(len(resting))
	// A few short rests can all fall between two stairs, and then look steadier than they are.
	stairs := max(0, c.load) * smallestRise(loaded, noises[s.Name].quantum)
	// A window of any length has what the kernel held back, or lacks it: a variance of up to a quarter of its square.
	// That is more for each second of short rests than longer stretches of load can show.
	held := min(noises[s.Name].lag, max(0, c.load)*foldSeconds)
	blur := held * held / 4 * max(0, c.rests/c.restSeconds-float64(len(loaded))/c.loadSeconds)
	c.err = math.Sqrt(max(loadSpread+blur, restSpread, stairs)/c.restSeconds + loadSpread/c.loadSeconds)
	c.restErr = math.Sqrt(restSpread / c.restSeconds)
	c.sigmas = -distuv.StudentsT{Sigma: 1, Nu: float64(len(loaded) - 1)}.Quantile(blameRisk * s.options.Risk())
	return c, true
}

// restWindows leaves out the start of a rest for the host's counters, where it can: the kernel is
// then still freeing, and counting, what the load did.
func (a *attempt) restWindows(s *series, fromRow int) (windows []window) {
	for _, r := range a.rests {
		start := r.first
		if r.first == r.last || s.Scope == counter.GPU {
			start = r.checkpoint
		}
		if w := a.window(s, start, r.last); r.checkpoint >= fromRow && w.usable() {
			windows = append(windows, w)
		}
	}
	return windows
}

// loadWindows cuts the load between checkpoints into windows of at least the given length. None spans a rest.
func (a *attempt) loadWindows(s *series, fromRow int, seconds float64) (windows []window) {
	start, rests := fromRow, a.rests
	for _, row := range a.rows {
		if row <= fromRow {
			continue
		}
		for ; len(rests) > 0 && rests[0].first < row; rests = rests[1:] {
			if rests[0].first > start {
				start = row
			}
		}
		if w := a.window(s, start, row); w.seconds >= seconds {
			if start = row; w.usable() {
				windows = append(windows, w)
			}
		}
	}
	return windows
}

func (a *attempt) window(s *series, fromRow, toRow int) window {
	return window{s.sign() * (s.recorded[toRow] - s.recorded[fromRow]), a.clock[toRow] - a.clock[fromRow]}
}

func (w window) rate() float64                  { return w.change / w.seconds }
func (w window) departure(rate float64) float64 { return math.Abs(w.change - rate*w.seconds) }
func (w window) usable() bool                   { return w.seconds > 0 && finite(w.change) }

// rateOf gives the mean rate, and the variance about it that one second adds.
func rateOf(windows []window) (rate, spread, seconds float64) {
	for _, w := range windows {
		rate, seconds = rate+w.change, seconds+w.seconds
	}
	rate /= seconds
	for _, w := range windows {
		spread += (w.change - rate*w.seconds) * (w.change - rate*w.seconds)
	}
	if n := float64(len(windows)); n > 1 {
		spread *= n / (n - 1)
	}
	return rate, spread / seconds, seconds
}

// withoutJumps drops the windows in which somebody else started or ended, or the kernel refilled a
// cache. It drops none if the ramp, which grows at the given rate, turns out to be made of such jumps.
// The same limit holds for both kinds of window, so stairs that count under load count at rest too.
func withoutJumps(loaded, resting []window, ramp float64) (calmLoaded, calmResting []window) {
	usual := medianOf(loaded, window.rate)
	limit := max(
		jumpDeviations*medianOf(loaded, func(w window) float64 { return w.departure(usual) }),
		2*medianOf(loaded, func(w window) float64 { return w.change }))
	calm := func(windows []window, usual float64) []window {
		return slices.DeleteFunc(slices.Clone(windows), func(w window) bool { return w.departure(usual) > limit })
	}
	calmLoaded, calmResting = calm(loaded, usual), calm(resting, medianOf(resting, window.rate))
	if rate, _, _ := rateOf(calmLoaded); rate > 0.7*ramp && 2*len(calmResting) > len(resting) {
		return calmLoaded, calmResting
	}
	return loaded, resting
}

func medianOf(windows []window, f func(window) float64) float64 {
	values := make([]float64, len(windows))
	for i, w := range windows {
		values[i] = f(w)
	}
	return slope.Median(values)
}

// smallestRise is the size of the counter's stairs, as far as the windows show it: the least rise if
// some windows have none, and else the counter's quantum.
func smallestRise(windows []window, quantum float64) float64 {
	least, level := math.Inf(1), false
	for _, w := range windows {
		if w.change > 0 {
			least = min(least, w.change)
		} else {
			level = true
		}
	}
	if level && finite(least) {
		return max(least, quantum)
	}
	return quantum
}
