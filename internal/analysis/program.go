package analysis

import (
	"cmp"
	"math"
	"slices"

	"github.com/gpusoak/gpusoak/internal/counter"
	"github.com/gpusoak/gpusoak/internal/result"
	"github.com/gpusoak/gpusoak/internal/slope"
)

const (
	// Whole programs are far noisier than loops at their checkpoints, so growth counts only above
	// both of these.
	floorBytes = 32 << 20
	floorShare = 0.02 // of the level

	minSamples = 12
	minRises   = 8
	// maxRiseShare is the most of a leak's growth that may come in one rise.
	maxRiseShare = 1.0 / 3

	maxListed = 100 // stretches of one series
)

// Trace is one series of a whole program.
type Trace struct {
	counter.Counter // a Process's series is one stretch, unless the samples break off or the memory is dropped

	Per    string    // what X counts, as in result.Slope
	X, Y   []float64 // X never falls; a NaN in either leaves the sample out
	Shared bool      // other programs move this series too, so its growth cannot be blamed on one
	Floor  float64   // the growth that means nothing, if it is known
}

// Stretch is a part of a series in which a program ran. Positions are counted as Slope.Per says.
type Stretch struct {
	From    float64        `json:"from"`
	To      float64        `json:"to"`
	Shape   string         `json:"shape"`
	Verdict result.Verdict `json:"verdict"` // skipped if it is too short to judge, and others are not
	Reason  string         `json:"reason"`
	Slope   result.Slope   `json:"slope"`

	fit     slope.Fit
	samples int
}

// Program judges a trace. Reason completes a sentence whose subject is the series.
func Program(t Trace) Series {
	t = t.readable()
	s := Series{X: t.X, Y: t.Y, Series: result.Series{Name: t.Name, Unit: t.Unit, Scope: t.Scope, Samples: len(t.Y)}}
	if n := len(t.Y); n > 0 {
		s.First, s.Last = t.Y[0], t.Y[n-1]
		if t.Per == result.PerSecond {
			s.SpanSeconds = new(t.X[n-1] - t.X[0])
		}
	}
	for _, part := range t.stretches() {
		s.Stretches = append(s.Stretches, part.judge())
	}
	skipBlips(s.Stretches)
	worst := slices.MaxFunc(s.Stretches, compareStretches)
	t.adopt(&s.Series, worst)
	s.Reason += t.among(s.Stretches, worst)
	if len(s.Stretches) > maxListed {
		slices.SortStableFunc(s.Stretches, func(a, b Stretch) int { return compareStretches(b, a) })
		s.Stretches = slices.SortedFunc(slices.Values(s.Stretches[:maxListed]), func(a, b Stretch) int { return cmp.Compare(a.From, b.From) })
	}
	return s
}

func (t Trace) readable() Trace {
	unread := func(v float64) bool { return math.IsNaN(v) || math.IsInf(v, 0) }
	if len(t.X) == len(t.Y) && !slices.ContainsFunc(t.X, unread) && !slices.ContainsFunc(t.Y, unread) {
		return t
	}
	x, y := t.X, t.Y
	t.X, t.Y = nil, nil
	for i := range min(len(x), len(y)) {
		if !unread(x[i]) && !unread(y[i]) {
			t.X, t.Y = append(t.X, x[i]), append(t.Y, y[i])
		}
	}
	return t
}

func (t Trace) slice(from, to int) Trace {
	t.X, t.Y = t.X[from:to], t.Y[from:to]
	return t
}

// floor is the growth that means nothing at a level.
func (t Trace) floor(level float64) float64 {
	if t.Floor > 0 {
		return t.Floor
	} else if t.Unit != counter.Bytes {
		return floorShare * math.Abs(level)
	}
	return max(floorBytes, floorShare*level)
}

// judge takes t for one stretch.
func (t Trace) judge() Stretch {
	floor := t.floor(slope.Median(t.Y))
	running := t.slice(t.startUp(floor), len(t.Y))
	fit := slope.Analyze(running.X, running.Y, slope.Options{Floor: floor})
	switch {
	case len(t.Y) < minSamples:
		fit.Shape, fit.Doubt = slope.Unclear, slope.TooFew
	case fit.Shape == slope.Ramp && !running.since(fit.From).keepsRising():
		fit.Shape, fit.Doubt = slope.Unclear, slope.FewJumps
	}
	s := Stretch{Shape: string(fit.Shape), Slope: result.SlopeOf(t.Per, fit.Slope), fit: fit, samples: len(t.Y)}
	if len(t.X) > 0 {
		s.From, s.To = t.X[0], t.X[len(t.X)-1]
	}
	s.Verdict, s.Reason = t.verdict(fit)
	return s
}

func (t Trace) since(x float64) Trace {
	i, _ := slices.BinarySearch(t.X, x)
	return t.slice(i, len(t.X))
}

// startUp is the index at which start-up is over: after the last leap to a new height, in the first
// half, that is large beside all the growth still to come.
func (t Trace) startUp(floor float64) int {
	if len(t.Y) == 0 {
		return 0
	}
	end, height, top := 0, t.Y[0], slices.Max(t.Y)
	for i := 1; i <= min(len(t.Y)/2, len(t.Y)-minSamples); i++ {
		if t.Y[i]-height > max(floor, maxRiseShare*(top-t.Y[i])) {
			end = i
		}
		height = max(height, t.Y[i])
	}
	return end
}

// keepsRising tells a leak from a program that goes through a few phases, each larger than the last.
// It looks at the level to which memory falls back, since that is what is never returned.
func (t Trace) keepsRising() bool {
	var rises int
	var largest, growth float64
	kept := t.Y[len(t.Y)-1]
	for _, y := range slices.Backward(t.Y) {
		if y < kept {
			rises, largest, growth, kept = rises+1, max(largest, kept-y), growth+kept-y, y
		}
	}
	return rises >= minRises && largest <= maxRiseShare*growth
}

// skipBlips keeps a glimpse of some program from undoing the verdict of those that were seen well.
func skipBlips(all []Stretch) {
	balance := 0
	for _, s := range all {
		if s.samples < minSamples {
			balance -= s.samples
		} else {
			balance += s.samples
		}
	}
	for i, s := range all {
		if balance > 0 && s.samples < minSamples {
			all[i].Verdict = result.Skipped
		}
	}
}

// compareStretches ranks leaks by their slope, passes by what they could have missed, and the rest
// by their length.
func compareStretches(a, b Stretch) int {
	weight := func(s Stretch) float64 {
		switch s.Verdict {
		case result.Leak:
			return s.Slope.Value
		case result.Pass:
			return s.fit.RuledOut
		}
		return float64(s.samples)
	}
	return cmp.Or(a.Verdict.Severity()-b.Verdict.Severity(), cmp.Compare(weight(a), weight(b)))
}

// adopt makes a stretch's judgement that of the series.
func (t Trace) adopt(s *result.Series, worst Stretch) {
	s.Shape, s.Verdict, s.Reason, s.Slope = worst.Shape, worst.Verdict, worst.Reason, worst.Slope
	if s.Verdict == result.Pass {
		s.RuledOut = new(worst.fit.RuledOut)
	}
	if t.Per == result.PerSecond {
		s.PerHour = new(result.SlopeOf(result.PerHour, worst.fit.Slope.Times(secondsPerHour)))
	}
	if worst.fit.Samples > 0 {
		s.WarmUp = t.moment(worst.fit.Start)
	}
	if worst.fit.Late && worst.fit.Shape == slope.Ramp {
		s.Onset = t.moment(worst.fit.From)
	}
}

func (t Trace) moment(x float64) *result.Moment {
	switch t.Per {
	case result.PerSecond:
		return &result.Moment{Seconds: x}
	case result.PerIteration:
		return &result.Moment{Iteration: int64(x)}
	}
	return nil
}
