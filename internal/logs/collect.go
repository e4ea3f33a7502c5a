package logs

import (
	"cmp"
	"errors"
	"math"
	"slices"

	"github.com/gpusoak/gpusoak/internal/counter"
	"github.com/gpusoak/gpusoak/internal/result"
)

const (
	maxSeries       = 30_000
	maxSeriesPoints = 1 << 16
	maxPoints       = 1 << 21 // of all series together
)

var errCrowded = errors.New("the log has more than 30,000 GPUs or processes; pick some with grep")

// when places a sample. NaN marks what the log does not have.
type when struct{ seconds, iteration float64 }

var never = when{math.NaN(), math.NaN()}

func at(seconds float64) when { return when{seconds, math.NaN()} }

type point struct{ x, y float64 }

// track is a series in the course of being read. Once it is long it keeps the lowest sample of each
// stride: a leak shows in the troughs, and so do the pauses between programs.
type track struct {
	Series
	points       []point
	stride, held int // samples to a point, and how many the last point stands for
	first, last  point
	began, ended float64 // seconds
	backs, moves int     // steps of x
}

// collector gathers samples into tracks within a fixed budget of points.
type collector struct {
	tracks []*track
	byKey  map[trackKey]*track
	count  int // samples
	points int
	limit  int // of one track's points
}

type trackKey struct{ counter, owner string }

func newCollector() collector {
	return collector{byKey: map[trackKey]*track{}, limit: maxSeriesPoints}
}

// track finds or begins the series of one owner.
func (c *collector) track(what counter.Counter, owner string) (*track, error) {
	key := trackKey{what.Name, owner}
	if t := c.byKey[key]; t != nil {
		return t, nil
	}
	t, err := c.begin(what, owner)
	if err == nil {
		c.byKey[key] = t
	}
	return t, err
}

func (c *collector) begin(what counter.Counter, owner string) (*track, error) {
	if len(c.tracks) == maxSeries {
		return nil, errCrowded
	}
	t := &track{Series: Series{Counter: what, Owner: owner}, stride: 1}
	c.tracks = append(c.tracks, t)
	return t, nil
}

func (c *collector) record(what counter.Counter, owner string, w when, y float64) error {
	t, err := c.track(what, owner)
	if err == nil {
		c.add(t, w, y)
	}
	return err
}

func (c *collector) add(t *track, w when, y float64) {
	c.count++
	p := t.place(w, y)
	if n := len(t.points); n > 0 && t.held < t.stride {
		if t.held++; p.y < t.points[n-1].y {
			t.points[n-1] = p
		}
		return
	}
	t.points, t.held = append(t.points, p), 1
	c.points++
	c.thin(t)
	for c.points > maxPoints {
		c.limit /= 2
		for _, t := range c.tracks {
			c.thin(t)
		}
	}
}

// place notes the facts of a sample, and gives it the axis of the track's first.
func (t *track) place(w when, y float64) point {
	if t.Samples == 0 {
		switch t.began = w.seconds; {
		case !math.IsNaN(w.iteration):
			t.Per = result.PerIteration
		case !math.IsNaN(w.seconds):
			t.Per = result.PerSecond
		default:
			t.Per = result.PerSample
		}
	}
	p := point{float64(t.Samples), y}
	switch t.Per {
	case result.PerIteration:
		p.x = w.iteration
	case result.PerSecond:
		p.x = w.seconds
	}
	switch {
	case t.Samples == 0:
		t.first = p
	case math.IsNaN(p.x):
		p.x = t.last.x
	case p.x < t.last.x:
		t.backs, t.moves = t.backs+1, t.moves+1
	case p.x > t.last.x:
		t.moves++
	}
	t.last, t.ended = p, w.seconds
	t.Samples++
	return p
}

func (c *collector) thin(t *track) {
	if len(t.points) <= c.limit {
		return
	}
	kept := make([]point, 0, len(t.points)/2+1)
	for pair := range slices.Chunk(t.points, 2) {
		kept = append(kept, slices.MinFunc(pair, func(p, q point) int { return cmp.Compare(p.y, q.y) }))
	}
	if len(t.points)%2 == 0 {
		t.held += t.stride
	}
	c.points -= len(t.points) - len(kept)
	t.points, t.stride = kept, 2*t.stride
}

func (c *collector) finish(r *remarks) []*Series {
	var all []*Series
	for _, t := range c.tracks {
		if t.Samples > 0 {
			all = append(all, t.finish(r))
		}
	}
	return all
}

func (t *track) finish(r *remarks) *Series {
	points := t.inOrder(r)
	s := t.Series
	s.First, s.Last = points[0].y, points[len(points)-1].y
	s.X, s.Y = make([]float64, len(points)), make([]float64, len(points))
	origin := points[0].x
	if s.Per == result.PerIteration {
		origin = 0
	}
	for i, p := range points {
		s.X[i], s.Y[i] = p.x-origin, p.y
	}
	span := math.Abs(t.ended - t.began)
	if s.Per == result.PerSecond {
		span = s.X[len(s.X)-1]
	}
	if !math.IsNaN(span) {
		span = math.Round(span*1e6) / 1e6 // seconds since 1970 are no finer
		s.SpanSeconds = &span
	}
	t.points = nil
	return &s
}

// inOrder gives the points, with the true first and last, along an x that never falls.
func (t *track) inOrder(r *remarks) []point {
	points := t.points
	if points[0] != t.first {
		points = slices.Insert(points, 0, t.first)
	}
	if points[len(points)-1] != t.last {
		points = append(points, t.last)
	}
	switch {
	case t.backs == 0:
	case t.backs == t.moves:
		r.note("the rows are newest first, and were read from the end")
		slices.Reverse(points)
	case t.Per == result.PerSecond && t.backs > max(2, t.moves/10):
		r.note("the rows are out of order, and were sorted by time")
		slices.SortStableFunc(points, func(p, q point) int { return cmp.Compare(p.x, q.x) })
	default:
		r.note("the %ss go backwards in places; the rows were taken in the order of the file", t.Per)
		closeUp(points)
	}
	return points
}

// closeUp replaces each backward step of x by the step before it.
func closeUp(points []point) {
	var shift, step float64
	for i := 1; i < len(points); i++ {
		if next := points[i].x + shift - points[i-1].x; next >= 0 {
			step = next
		} else {
			shift += step - next
		}
		points[i].x = points[i-1].x + step
	}
}
