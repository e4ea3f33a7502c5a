package chart

import (
	"math"
	"strconv"

	"github.com/gpusoak/gpusoak/internal/counter"
	"github.com/gpusoak/gpusoak/internal/result"
	"github.com/gpusoak/gpusoak/internal/units"
)

// axis is a span with its ticks.
type axis struct {
	Span
	ticks []tick
}

type tick struct {
	at    float64
	label string
}

// share is how far along the axis v is, from 0 to 1.
func (a axis) share(v float64) float64 { return (v - a.From) / a.length() }

// roundStep is the least of 1, 2, 5, 10, 20, … that is at least v.
func roundStep(v float64) float64 {
	power := math.Pow(10, math.Floor(math.Log10(v)))
	for _, step := range []float64{1, 2, 5} {
		if step*power >= v {
			return step * power
		}
	}
	return 10 * power
}

// newAxis puts at most so many ticks on round multiples of scale.
func newAxis(s Span, scale float64, most int, least float64, label func(float64) string) axis {
	a := axis{Span: s}
	step := max(least, scale*roundStep(s.length()/scale/float64(most)))
	for n := range most + 1 {
		if at := (math.Ceil(s.From/step) + float64(n)) * step; at <= s.To {
			a.ticks = append(a.ticks, tick{at, label(at)})
		}
	}
	return a
}

// exact writes a tick, which is round already, with no digit lost.
func exact(v float64) string {
	if math.Abs(v) >= 1000 {
		return units.Number(v)
	}
	return strconv.FormatFloat(math.Round(v*1e6)/1e6+0, 'f', -1, 64)
}

type multiple struct {
	from, scale float64
	suffix      string
}

var multiples = map[string][]multiple{
	result.PerSecond:    {{0, 1, " s"}, {300, 60, " min"}, {3 * 3600, 3600, " h"}, {5 * 86400, 86400, " d"}},
	result.PerIteration: {{0, 1, ""}, {1e4, 1e3, "k"}, {2e6, 1e6, "M"}, {2e9, 1e9, "G"}},
}

func horizontal(s Span, per string, most int) axis {
	if s.length() <= 0 {
		s.To = s.From + max(1, math.Abs(s.From))
	}
	unit, least := multiple{scale: 1}, 1.0
	for _, m := range multiples[per] {
		if s.To >= m.from {
			unit = m
		}
	}
	if per == result.PerSecond {
		least = 0
	}
	return newAxis(s, unit.scale, most, least, func(v float64) string {
		if v == 0 {
			return "0"
		}
		return exact(v/unit.scale) + unit.suffix
	})
}

// vertical labels levels or, given the words for an origin, changes since it.
func vertical(s Span, unit, origin string, most int) axis {
	scale, suffix, least := 1.0, "", 0.0
	switch unit {
	case counter.Bytes:
		scale, suffix = units.ByteScale(max(math.Abs(s.From), math.Abs(s.To)))
		suffix, least = " "+suffix, 1
	case counter.Count, counter.Pages:
		least = 1
	}
	return newAxis(s, scale, most, least, func(v float64) string {
		switch {
		case origin != "" && v == 0:
			return origin
		case origin != "" && v > 0:
			return "+" + exact(v/scale) + suffix
		case v < 0:
			return "−" + exact(-v/scale) + suffix
		}
		return exact(v/scale) + suffix
	})
}

// padded leaves room around the points, and makes the axis at least so long.
func padded(s Span, least float64) Span {
	extra := max(0, least-s.length())
	margin := (s.length() + extra) * 0.06
	return Span{s.From - margin - extra/3, s.To + margin + extra*2/3}
}
