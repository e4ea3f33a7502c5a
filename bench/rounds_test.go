package bench

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"
)

// round is the iterations a second of one loop in a soak, and then with no meter.
type round struct{ soaked, bare float64 }

func (r round) ratio() float64 { return r.soaked / r.bare }
func (r round) even() bool     { return math.Abs(r.ratio()-1) < 0.001 }

func (r round) String() string {
	return fmt.Sprintf("%.5g in a soak, %.5g bare: %.4f", r.soaked, r.bare, r.ratio())
}

// report gives the geometric mean over the rounds, with what shows how far it can be trusted.
func report(b *testing.B, rounds []round) {
	var rates, ratios []float64
	for _, r := range rounds {
		b.Log(r)
		rates, ratios = append(rates, r.bare), append(ratios, r.ratio())
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(len(rounds)), "rounds")
	b.ReportMetric(stat.GeometricMean(rates, nil), "bare-iterations/s")
	b.ReportMetric(stat.GeometricMean(ratios, nil), "soak/bare")
	b.ReportMetric(slices.Min(ratios), "lowest")
	b.ReportMetric(slices.Max(ratios), "highest")
	if len(ratios) > 1 {
		low, high := interval(ratios)
		b.ReportMetric(low, "95%-from")
		b.ReportMetric(high, "95%-to")
	}
}

// interval is the 95% confidence interval of the geometric mean of two or more ratios.
func interval(ratios []float64) (low, high float64) {
	var logs []float64
	for _, ratio := range ratios {
		logs = append(logs, math.Log(ratio))
	}
	n := float64(len(logs))
	mean, deviation := stat.MeanStdDev(logs, nil)
	margin := distuv.StudentsT{Sigma: stat.StdErr(deviation, n), Nu: n - 1}.Quantile(0.975)
	return math.Exp(mean - margin), math.Exp(mean + margin)
}

func TestInterval(t *testing.T) {
	// The logarithms are -1, 0 and 1, and the tables give t = 4.303 for two degrees of freedom.
	low, high := interval([]float64{1 / math.E, 1, math.E})
	if want := 4.303 / math.Sqrt(3); math.Abs(math.Log(low)+want) > 0.001 || math.Abs(math.Log(high)-want) > 0.001 {
		t.Errorf("from %v to %v", low, high)
	}
}
