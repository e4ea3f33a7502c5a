package judge

import (
	"cmp"
	"errors"
	"math"
	"sort"

	"github.com/gpusoak/gpusoak/internal/result"
	"github.com/gpusoak/gpusoak/internal/samples"
	"github.com/gpusoak/gpusoak/internal/slope"
)

const (
	hour             = 3600
	maxWarmUpSeconds = 300
	// A step of the clock is a jump if it is this long, and this many times what its neighbours suggest.
	jumpSeconds, jumpFactor = 10, 50
)

// timeline is the axes of a table.
type timeline struct {
	per   string
	rows  []int     // the rows that are judged
	x     []float64 // for each of them, in units of per
	load  []float64 // for each of them, the seconds of load so far; nil if there is no clock
	clock []float64 // for every row, the seconds with the clock's jumps taken out
	rests []rest
}

// rest is a pause of the load, as rows.
type rest struct{ checkpoint, first, last int }

func newTimeline(t *samples.Table) (*timeline, error) {
	l := &timeline{per: result.PerSample, rows: judgedRows(t)}
	if len(l.rows) == 0 {
		return nil, errors.New("there are no samples")
	}
	if advances(t.Seconds) {
		l.per, l.clock = result.PerSecond, steadyClock(t)
		l.findRests(t)
		l.x = l.load
	}
	if iterations := l.pick(t.Iteration); advances(iterations) {
		l.per, l.x = result.PerIteration, iterations
		if !sort.Float64sAreSorted(iterations) {
			return nil, errors.New("the iteration count goes backwards, as if the file held several attempts; judge each alone")
		}
	}
	if l.per == result.PerSample {
		if len(l.rows) > 1 && (t.Seconds != nil || t.Iteration != nil) {
			return nil, errors.New("neither the clock nor the iteration count advances")
		}
		for i := range l.rows {
			l.x = append(l.x, float64(i))
		}
	}
	return l, nil
}

// judgedRows are the checkpoints, or the clock's samples if the load never came to a second checkpoint.
func judgedRows(t *samples.Table) []int {
	timed, counted := advances(t.Seconds), advances(t.Iteration)
	var checkpoints, clocked []int
	for i := range t.Len() {
		switch {
		case counted && !finite(t.Iteration[i]), !counted && timed && !finite(t.Seconds[i]):
		case t.Phase == nil || t.Phase[i] == samples.Checkpoint:
			checkpoints = append(checkpoints, i)
		case t.Phase[i] == samples.Clock:
			clocked = append(clocked, i)
		}
	}
	if len(checkpoints) < 2 && len(clocked) > 0 {
		return clocked
	}
	return checkpoints
}

// advances reports whether an axis ever moves forward.
func advances(axis []float64) bool {
	previous := math.NaN()
	for _, v := range axis {
		if finite(v) {
			if v > previous {
				return true
			}
			previous = v
		}
	}
	return false
}

// steadyClock replaces each step of the clock that is unread, backward or absurd by a usual one.
// A jump would otherwise pass for a slowdown, or raise the floors that grow with time.
func steadyClock(t *samples.Table) []float64 {
	clock := make([]float64, len(t.Seconds))
	if finite(t.Seconds[0]) {
		clock[0] = t.Seconds[0]
	}
	counted, pace := advances(t.Iteration), 0.0
	for i := 1; i < len(clock); i++ {
		step := t.Seconds[i] - t.Seconds[i-1]
		broken := !finite(step) || step < 0
		if broken || counted && step > jumpSeconds {
			pace = cmp.Or(usualPace(t, i), pace)
			if usual := pace * work(t, i); broken || usual > 0 && step > jumpFactor*usual {
				step = usual
			}
		}
		clock[i] = clock[i-1] + step
	}
	return clock
}

// work is the iterations done since the row before, and at least 1.
func work(t *samples.Table, row int) float64 {
	if t.Iteration == nil || !finite(t.Iteration[row]-t.Iteration[row-1]) {
		return 1
	}
	return max(1, t.Iteration[row]-t.Iteration[row-1])
}

// usualPace is the seconds per unit of work in the rows around row, or 0 if they do not say.
func usualPace(t *samples.Table, row int) float64 {
	var paces []float64
	for i := max(1, row-8); i < min(len(t.Seconds), row+9); i++ {
		if step := t.Seconds[i] - t.Seconds[i-1]; i != row && step >= 0 && finite(step) {
			paces = append(paces, step/work(t, i))
		}
	}
	return slope.Median(paces)
}

// findRests fills in the rests, and the load time that is left without them.
func (l *timeline) findRests(t *samples.Table) {
	l.load = make([]float64, 0, len(l.rows))
	rested := 0.0
	for i := range l.clock {
		if i > 0 && t.Phase != nil && t.Phase[i] == samples.Rest {
			rested += l.clock[i] - l.clock[i-1]
			if n := len(l.rests); n > 0 && l.rests[n-1].last == i-1 {
				l.rests[n-1].last = i
			} else {
				l.rests = append(l.rests, rest{i - 1, i, i})
			}
		}
		if n := len(l.load); n < len(l.rows) && l.rows[n] == i {
			l.load = append(l.load, l.clock[i]-l.clock[0]-rested)
			if n > 0 {
				l.load[n] = max(l.load[n], l.load[n-1]) // against rounding
			}
		}
	}
}

// pick takes the judged rows of a column.
func (l *timeline) pick(column []float64) []float64 {
	if column == nil || len(column) == len(l.rows) {
		return column
	}
	picked := make([]float64, len(l.rows))
	for i, row := range l.rows {
		picked[i] = column[row]
	}
	return picked
}

// at is the index among the judged rows of the first one at or after x.
func (l *timeline) at(x float64) int { return min(len(l.x)-1, sort.SearchFloat64s(l.x, x)) }

func (l *timeline) span() float64 { return l.x[len(l.x)-1] - l.x[0] }

// loadSeconds is 0 if there is no clock.
func (l *timeline) loadSeconds() float64 {
	if l.load == nil {
		return 0
	}
	return l.load[len(l.load)-1] - l.load[0]
}

// pace is how far x advances in a second of load during a fit, or 0 if that is not known.
func (l *timeline) pace(fit slope.Fit) float64 {
	from, to := l.at(fit.From), l.at(fit.To)
	if l.load == nil || l.load[to] <= l.load[from] {
		return 0
	}
	return (l.x[to] - l.x[from]) / (l.load[to] - l.load[from])
}

// WarmUp is how many seconds at the start of a steady load of that length are not judged.
func WarmUp(seconds float64) float64 { return min(slope.WarmUpShare*seconds, maxWarmUpSeconds) }

// maxWarmUp is the cap on the warm-up in units of x, or 0 for none.
func (l *timeline) maxWarmUp() float64 {
	if l.loadSeconds() <= maxWarmUpSeconds {
		return 0
	}
	return l.x[sort.SearchFloat64s(l.load, l.load[0]+maxWarmUpSeconds)] - l.x[0]
}

func (l *timeline) moment(x float64) *result.Moment {
	var m result.Moment
	i := l.at(x)
	if l.clock != nil {
		m.Seconds = l.clock[l.rows[i]]
	}
	if l.per == result.PerIteration {
		m.Iteration = int64(l.x[i])
	}
	return &m
}

// finite also refuses what no counter or clock can hold, so that sums and squares stay in range.
func finite(v float64) bool { return math.Abs(v) < 0x1p64 }
