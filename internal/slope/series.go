package slope

import (
	"cmp"
	"math"
	"slices"
	"sort"
)

// WarmUpShare is how much of a series' span is left out at its start.
const WarmUpShare = 0.1

const (
	maxBins   = 256
	binSample = 31 // a bin's median is taken over about this many samples, which keeps the cost linear
)

type point struct{ x, y float64 }

// series is in order of x.
type series []point

func usable(x, y []float64) series {
	n := min(len(x), len(y))
	s := make(series, 0, n)
	for i := range n {
		if !finite(x[i]) || !finite(y[i]) || len(s) > 0 && x[i] < s[len(s)-1].x {
			continue
		}
		s = append(s, point{x[i], y[i]})
	}
	return s
}

func (s series) last() point { return s[len(s)-1] }

func (s series) span() float64 {
	if len(s) == 0 {
		return 0
	}
	return s.last().x - s[0].x
}

// index is that of the first point at or after x.
func (s series) index(x float64) int {
	return sort.Search(len(s), func(i int) bool { return s[i].x >= x })
}

// tail is the last share of s's span, and at least three points.
func (s series) tail(share float64) series {
	return s[max(0, min(len(s)-3, s.index(s.last().x-share*s.span()))):]
}

func (s series) afterWarmUp(limit float64) series {
	if len(s) < 2 {
		return s
	}
	cut := WarmUpShare * s.span()
	if limit > 0 {
		cut = min(cut, limit)
	}
	return s[max(1, s.index(s[0].x+cut)):]
}

// binned reduces s to at most maxBins medians, evenly along x so that a densely sampled stretch
// weighs no more than any other. In the result x rises strictly.
func (s series) binned() series {
	width := 0.0
	if len(s) > maxBins {
		width = s.span() / maxBins
	}
	bins := make(series, 0, min(len(s), maxBins+1))
	var ys []float64
	for len(s) > 0 {
		n := sort.Search(len(s), func(i int) bool { return s[i].x > s[0].x+width })
		stride := 1 + n/binSample
		ys = ys[:0]
		for i := 0; i < n; i += stride {
			ys = append(ys, s[i].y)
		}
		bins = append(bins, point{s[(len(ys)-1)/2*stride].x, medianInPlace(ys)})
		s = s[n:]
	}
	return bins
}

// despiked removes excursions of one or two points that go further than limit.
func (s series) despiked(limit float64) series {
	out := slices.Clone(s)
	var window [5]float64
	for i := range s {
		reach := min(2, i, len(s)-1-i)
		for j, p := range s[i-reach : i+reach+1] {
			window[j] = p.y
		}
		if middle := medianInPlace(window[:2*reach+1]); math.Abs(s[i].y-middle) > limit {
			out[i].y = middle
		}
	}
	return out
}

// lowest keeps the lowest point of each of n runs of points.
func (s series) lowest(n int) series {
	n = min(n, len(s))
	out := make(series, n)
	for i := range out {
		out[i] = slices.MinFunc(s[i*len(s)/n:(i+1)*len(s)/n], func(p, q point) int { return cmp.Compare(p.y, q.y) })
	}
	return out
}

func (s series) longestGap() (gap float64) {
	for i := 1; i < len(s); i++ {
		gap = max(gap, s[i].x-s[i-1].x)
	}
	return gap
}

// moves sums the rises and the falls of s. count is how many equal rises would be as concentrated.
func (s series) moves() (rises, falls, count float64) {
	var squares float64
	for i := 1; i < len(s); i++ {
		if d := s[i].y - s[i-1].y; d > 0 {
			rises, squares = rises+d, squares+d*d
		} else {
			falls -= d
		}
	}
	if squares > 0 {
		count = rises * rises / squares
	}
	return rises, falls, count
}

func (s series) extremes() (low, high float64) {
	low, high = s[0].y, s[0].y
	for _, p := range s {
		low, high = min(low, p.y), max(high, p.y)
	}
	return low, high
}

func medianInPlace(v []float64) float64 {
	if len(v) == 0 {
		return 0
	}
	slices.Sort(v)
	return v[(len(v)-1)/2]
}
