package bench

import (
	"math"
	"runtime"
	"syscall"
	"testing"
	"time"

	"github.com/gpusoak/gpusoak/internal/result"
	"github.com/gpusoak/gpusoak/internal/samples"
	"github.com/gpusoak/gpusoak/internal/soak"
	"github.com/gpusoak/gpusoak/kernels"
)

// usage is what this process, which is the meter, has taken by some second of a soak.
type usage struct{ seconds, cpu, heap float64 }

func (r rig) usageAt(p result.Progress) usage {
	var used syscall.Rusage
	if err := syscall.Getrusage(syscall.RUSAGE_SELF, &used); err != nil {
		r.Fatal(err)
	}
	var memory runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&memory)
	return usage{float64(p.Seconds), time.Duration(used.Utime.Nano() + used.Stime.Nano()).Seconds(), float64(memory.HeapAlloc)}
}

// restShare is the share of rests in a long soak, which has one in each slot. The first slot has more, and a rest
// that the soak's end cuts short is left out.
func (r rig) restShare(t *samples.Table) float64 {
	const slot = 20
	var rests, rested, resting float64
	for step := range steps(t) {
		if step.phase == samples.Rest {
			resting += step.seconds
			continue
		}
		if resting > 0 && step.at-resting > slot {
			rests, rested = rests+1, rested+resting
		}
		resting = 0
	}
	if slots := t.Seconds[t.Len()-1]/slot - 1; rests == 0 || math.Abs(rests-slots) >= 2 {
		r.Fatalf("%v rests in %.1f slots; -length should be a minute or more", rests, slots)
	}
	return rested / rests / slot
}

// BenchmarkMeter measures the meter from a quarter of a soak to nine tenths.
func BenchmarkMeter(b *testing.B) {
	for _, s := range kernels.Scenarios() {
		b.Run(s.Name, func(b *testing.B) {
			r := newRig(b, *simulate)
			for b.Loop() {
				var first, last usage
				soaked, table := r.soak(b.Context(), r.cell(s.Name, uncounted(s)), soak.Console{Progress: func(p result.Progress) {
					if p.Done >= 0.25 && first.seconds == 0 {
						first = r.usageAt(p)
					} else if p.Done >= 0.9 && last.seconds == 0 {
						last = r.usageAt(p)
					}
				}})
				if b.Logf("%s: %s", soaked.Verdict, soaked.Reason); last.seconds == 0 {
					b.Fatal("the soak was too short; raise -length")
				}
				b.ReportMetric(0, "ns/op")
				b.ReportMetric(100*(last.cpu-first.cpu)/(last.seconds-first.seconds), "%core")
				b.ReportMetric((last.heap-first.heap)/1024, "heap-growth-KiB")
				b.ReportMetric(100*r.restShare(table), "%rest")
			}
		})
	}
}
