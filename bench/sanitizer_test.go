package bench

import (
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/gpusoak/gpusoak/internal/cell"
	"github.com/gpusoak/gpusoak/internal/selftest"
	"github.com/gpusoak/gpusoak/internal/soak"
	"github.com/gpusoak/gpusoak/kernels"
)

var errorSummary = regexp.MustCompile(`ERROR SUMMARY: (\d+) error`)

func oneIf(yes bool) float64 {
	if yes {
		return 1
	}
	return 0
}

// sanitized runs the bare loop under compute-sanitizer, and gives its rate and the errors found, leaks included.
func (r rig) sanitized(c cell.Cell, iterations int64) (rate float64, errors int) {
	sanitizer, err := exec.LookPath("compute-sanitizer")
	if err != nil {
		r.Skip(err)
	}
	self, err := os.Executable()
	if err != nil {
		r.Fatal(err)
	}
	// The variable that turns this executable into a load means nothing to the sanitizer, which passes it on.
	rate, output := r.bare(c, iterations, sanitizer, "--leak-check", "full", "--print-limit", "1", self)
	summary := errorSummary.FindStringSubmatch(output)
	if rate == 0 || summary == nil {
		r.Fatal(output)
	}
	if errors, err = strconv.Atoi(summary[1]); err != nil {
		r.Fatal(err)
	}
	return rate, errors
}

// BenchmarkSanitizer gives each leak of the selftest to gpusoak and to compute-sanitizer. A loop keeps its buffers
// to the end, which the sanitizer reports as well, so it has caught a plant if each leak adds to that.
func BenchmarkSanitizer(b *testing.B) {
	const leaks = 3 // at the least; one error more would only be the array that leaked textures share
	type control struct {
		errors   int
		slowdown float64
	}
	controls := map[string]control{} // several plants share a loop
	for _, check := range selftest.Checks {
		if check.Plant == nil || check.Fault != "" {
			continue
		}
		b.Run(strings.ReplaceAll(check.Name, " ", "-"), func(b *testing.B) {
			r := newRig(b, false)
			asked, err := check.Cell(kernels.Scenarios())
			if err != nil {
				b.Fatal(err)
			}
			clean := r.cell(check.Scenario, check.Params)
			planted := clean
			planted.Plant, planted.Duration, planted.ExtendTo, planted.StopEarly = asked.Plant, asked.Duration, asked.ExtendTo, asked.StopEarly
			s, _ := kernels.Scenarios().Find(check.Scenario)
			iterations := int64(max(s.Rate/10, 10, leaks/min(check.Plant.Amount, 1))) // it needs no trend, only a few leaks
			loop := fmt.Sprint(check.Scenario, iterations)
			if _, ok := controls[loop]; !ok {
				bare, _ := r.bare(clean, iterations)
				watched, errors := r.sanitized(clean, iterations)
				controls[loop] = control{errors, bare / watched}
			}
			for b.Loop() {
				soaked, _ := r.soak(b.Context(), planted, soak.Console{})
				_, found := r.sanitized(planted, iterations)
				b.Logf("the sanitizer reports %d errors with the plant and %d without", found, controls[loop].errors)
				b.ReportMetric(0, "ns/op")
				b.ReportMetric(oneIf(check.Judge(soaked.Cell).OK), "gpusoak-caught")
				b.ReportMetric(oneIf(found >= controls[loop].errors+leaks), "sanitizer-caught")
				b.ReportMetric(controls[loop].slowdown, "sanitizer-slowdown")
			}
		})
	}
}
