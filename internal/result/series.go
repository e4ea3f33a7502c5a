package result

import (
	"math"

	"github.com/gpusoak/gpusoak/internal/counter"
	"github.com/gpusoak/gpusoak/internal/slope"
	"github.com/gpusoak/gpusoak/internal/units"
)

// Series is the judgement of one counter over one attempt.
type Series struct {
	Name        string        `json:"name"`
	Unit        string        `json:"unit"`
	Scope       counter.Scope `json:"scope,omitempty"`
	Samples     int           `json:"samples"`
	First       float64       `json:"first"`
	Last        float64       `json:"last"`
	SpanSeconds *float64      `json:"span_seconds"` // null if the data has no clock
	Shape       string        `json:"shape"`
	Verdict     Verdict       `json:"verdict"`
	Reason      string        `json:"reason,omitempty"`
	Slope       Slope         `json:"slope"`
	PerHour     *Slope        `json:"slope_per_hour,omitempty"` // per hour of load
	RuledOut    *float64      `json:"ruled_out,omitempty"`      // of a pass: the largest slope it could have missed, per Slope.Per
	WarmUp      *Moment       `json:"warm_up,omitempty"`        // where the part that was judged begins
	Onset       *Moment       `json:"onset,omitempty"`          // where a late leak began
	Mean        *Slope        `json:"mean,omitempty"`           // of iterations_per_second: the mean rate after the warm-up
	// Suspect marks host-wide growth while other soaks shared the host: only a run alone can assign it.
	Suspect bool `json:"suspect,omitempty"`
}

// Slope is a rate of growth with its 95% interval.
type Slope struct {
	Per   string  `json:"per"` // "iteration", "second", "sample" or "hour"
	Value float64 `json:"value"`
	Low   float64 `json:"low"`
	High  float64 `json:"high"`
}

// What a slope can be per.
const (
	PerIteration = "iteration"
	PerSecond    = "second"
	PerSample    = "sample"
	PerHour      = "hour"
)

// SlopeOf is the last stop before JSON, which has no NaN and would show a negative zero.
func SlopeOf(per string, i slope.Interval) Slope {
	clean := func(v float64) float64 {
		if v == 0 || math.IsNaN(v) || math.IsInf(v, 0) {
			return 0
		}
		return v
	}
	return Slope{Per: per, Value: clean(i.Value), Low: clean(i.Low), High: clean(i.High)}
}

// Moment is a point of an attempt on both of its axes.
type Moment struct {
	Seconds   float64 `json:"seconds"`
	Iteration int64   `json:"iteration"`
}

// Kind says what sort of thing a finding is.
type Kind string

// The kinds of finding. The first two come from the samples; the rest end an attempt as a fault.
const (
	KindLeak        Kind = "leak"
	KindSlowdown    Kind = "slowdown"
	KindCUDAError   Kind = "cuda-error"
	KindWrongResult Kind = "wrong-result"
	KindHang        Kind = "hang"
	KindCrash       Kind = "crash"
	KindRunaway     Kind = "runaway"
	KindXid         Kind = "xid"
	KindHardware    Kind = "hardware"  // the GPU is sick, which says nothing of the driver
	KindHostDown    Kind = "host-down" // the combination has taken down two hosts
)

// Finding is one defect, however many counters show it.
type Finding struct {
	Kind Kind `json:"kind"`
	// Summary completes a sentence whose subject is the workload: "leaks 402 B/iteration of kernel memory …".
	Summary string `json:"summary"`

	Counter   string        `json:"counter,omitempty"` // the most specific counter that shows it
	Also      []string      `json:"also,omitempty"`    // the others
	Slope     *Slope        `json:"slope,omitempty"`
	PerHour   *Slope        `json:"slope_per_hour,omitempty"`
	Onset     *Moment       `json:"onset,omitempty"`
	RunsOutIn units.Seconds `json:"runs_out_in_seconds,omitempty"`
	FailsAt   *int64        `json:"predicted_failing_iteration,omitempty"` // of a leak of handles: when their table is full

	Call       string `json:"call,omitempty"` // the CUDA call that failed
	Code       int    `json:"code,omitempty"` // its error code, or the Xid
	Iteration  *int64 `json:"iteration,omitempty"`
	DeviceFree *int64 `json:"device_free_bytes,omitempty"` // at the moment of the failure
	// ResetCures says whether the loop ran again after cudaDeviceReset, if that was tried.
	ResetCures *bool  `json:"reset_cures,omitempty"`
	HostFree   *int64 `json:"host_free_bytes,omitempty"`
}
