package analysis

import (
	"fmt"
	"slices"

	"github.com/gpusoak/gpusoak/internal/counter"
	"github.com/gpusoak/gpusoak/internal/result"
	"github.com/gpusoak/gpusoak/internal/slope"
	"github.com/gpusoak/gpusoak/internal/units"
)

const secondsPerHour = 3600

// verdict gives that of one stretch, with its reason.
func (t Trace) verdict(fit slope.Fit) (result.Verdict, string) {
	switch {
	case fit.Shape == slope.Ramp && t.Shared:
		return result.Inconclusive, "grows by " + t.growth(fit) +
			", but several programs share the GPU; nvidia-smi --query-compute-apps would show whose it is"
	case fit.Shape == slope.Ramp:
		return result.Leak, "leaks " + t.growth(fit)
	case fit.Doubt == slope.TooFew && len(t.Y) < minSamples:
		return result.Inconclusive, fmt.Sprintf("has %s of a running program, and needs %d; record for longer, or more often",
			units.Plural(len(t.Y), "sample"), minSamples)
	case fit.Doubt == slope.TooFew:
		return result.Inconclusive, "has too few samples at different " + t.Per + "s; record for longer"
	case fit.Shape == slope.Unclear:
		return result.Inconclusive, string(fit.Doubt) + "; a run twice as long should decide"
	case t.Scope == counter.GPU && t.Unit == counter.Bytes && slices.Max(t.Y) < emptyGPU:
		return result.Pass, "stayed under " + units.Bytes(emptyGPU) + ", so no program seems to have run on this GPU"
	}
	return result.Pass, "shows no leak above " + counter.Amount(t.Unit, fit.RuledOut) + "/" + t.Per + " after start-up"
}

// growth gives a ramp as "11 MiB/second of device memory (95%: 10.8 to 11.2; 38.7 GiB/h)".
func (t Trace) growth(fit slope.Fit) string {
	scale := 1.0
	if t.Unit == counter.Bytes {
		scale, _ = units.ByteScale(fit.Slope.Value)
	}
	text := fmt.Sprintf("%s/%s of %s (95%%: %s to %s", counter.Amount(t.Unit, fit.Slope.Value), t.Per, t.Noun,
		units.Number(fit.Slope.Low/scale), units.Number(fit.Slope.High/scale))
	if t.Per == result.PerSecond {
		text += "; " + counter.Amount(t.Unit, fit.Slope.Value*secondsPerHour) + "/h"
	}
	if text += ")"; fit.Late {
		text += ", beginning at " + t.position(fit.From)
	}
	return text
}

func (t Trace) position(x float64) string {
	if t.Per == result.PerSecond {
		return units.Seconds(x).String()
	}
	return t.Per + " " + units.Count(int64(x))
}

// among says where the worst stretch lies, if it is one of several.
func (t Trace) among(all []Stretch, worst Stretch) string {
	if len(all) == 1 {
		return ""
	}
	count := map[result.Verdict]int{}
	for _, s := range all {
		count[s.Verdict]++
	}
	text := fmt.Sprintf(" (from %s to %s; %s in %s of %s stretches", t.position(worst.From), t.position(worst.To),
		worst.Verdict, units.Count(int64(count[worst.Verdict])), units.Count(int64(len(all))))
	if skipped := count[result.Skipped]; skipped > 0 {
		text += ", " + units.Count(int64(skipped)) + " too short to judge"
	}
	return text + ")"
}
