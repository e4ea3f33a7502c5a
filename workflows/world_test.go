package workflows

import (
	"context"
	"fmt"
	"sync"
	"time"

	"go.temporal.io/sdk/activity"

	"github.com/gpusoak/gpusoak/internal/cell"
	"github.com/gpusoak/gpusoak/internal/flow"
	"github.com/gpusoak/gpusoak/internal/result"
	"github.com/gpusoak/gpusoak/internal/units"
)

// world stands in for the activities. Left as it is made, it has one host with one cell, which passes.
type world struct {
	hosts, batches, cells int // cells in a batch, on two GPUs
	rounds                int
	deadline              time.Time
	hostTimeout           units.Seconds

	place  func(flow.Seek) flow.Placement
	soak   func(context.Context, flow.Job) (result.Attempt, error)
	lose   func(flow.Job) flow.Loss
	notify func() error

	mu       sync.Mutex
	seeks    []flow.Seek
	outcomes []flow.Outcome
	reports  []flow.Closing
	stops    int
}

func newWorld() *world {
	return &world{
		hosts: 1, batches: 1, cells: 1, rounds: 1, hostTimeout: 300,
		place:  func(s flow.Seek) flow.Placement { return flow.Placement{Cell: s.Cell} },
		soak:   endingIn(result.Completed),
		notify: func() error { return nil },
	}
}

var verdictOf = map[result.Ending]result.Verdict{
	result.Completed: result.Pass, result.Faulted: result.Fault, result.Stopped: result.Inconclusive, result.Yielded: result.Inconclusive,
	result.RigFailed: result.Error, result.HostDown: result.Error, result.Busy: result.Error, result.Misplaced: result.Error,
}

func attemptAt(job flow.Job, ending result.Ending) result.Attempt {
	return result.Attempt{Number: job.Attempt, Host: job.Cell.Host, Ending: ending, Verdict: verdictOf[ending]}
}

// endingIn gives soaks whose attempts end so, the last ending again and again.
func endingIn(endings ...result.Ending) func(context.Context, flow.Job) (result.Attempt, error) {
	return func(_ context.Context, job flow.Job) (result.Attempt, error) {
		return attemptAt(job, endings[min(job.Attempt, len(endings))-1]), nil
	}
}

func (w *world) run(id string) flow.Run {
	return flow.Run{ID: id, StoreID: "store", Deadline: w.deadline, HostTimeout: w.hostTimeout, HostWait: 600}
}

func (w *world) round(r flow.Round) flow.Round {
	for i := 0; i < w.hosts && r.Number <= w.rounds; i++ {
		r.Hosts = append(r.Hosts, flow.Quota{Host: fmt.Sprint("host-", i), Batches: w.batches})
	}
	return r
}

// batch puts all cells on one machine, so that a single task queue serves them.
func (w *world) batch(b flow.Batch) (cells []cell.Cell) {
	for i := range w.cells {
		cells = append(cells, cell.Cell{ID: fmt.Sprint(b.Quota.Host, ".", b.Round, ".", b.Number, ".", i), Host: "machine", GPUUUID: fmt.Sprint("GPU-", i%2)})
	}
	return cells
}

func (w *world) note(change func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	change()
}

func (w *world) register(r interface {
	RegisterActivityWithOptions(any, activity.RegisterOptions)
}) {
	for name, fn := range map[string]any{
		flow.PlanActivity: func(r flow.Request) (flow.Round, error) {
			return w.round(flow.Round{Run: w.run(r.RunID), Number: 1}), nil
		},
		flow.ReviewActivity: func(r flow.Round) (flow.Round, error) { return w.round(r), nil },
		flow.BatchActivity:  func(b flow.Batch) ([]cell.Cell, error) { return w.batch(b), nil },
		flow.PlaceActivity: func(s flow.Seek) (flow.Placement, error) {
			w.note(func() { w.seeks = append(w.seeks, s) })
			return w.place(s), nil
		},
		flow.SoakActivity: func(ctx context.Context, job flow.Job) (result.Attempt, error) { return w.soak(ctx, job) },
		flow.StopActivity: func(job flow.Job) (result.Attempt, error) {
			w.note(func() { w.stops++ })
			return attemptAt(job, result.Stopped), nil
		},
		flow.LoseActivity: func(job flow.Job) (flow.Loss, error) { return w.lose(job), nil },
		flow.RecordActivity: func(o flow.Outcome) error {
			w.note(func() { w.outcomes = append(w.outcomes, o) })
			return nil
		},
		flow.ReportActivity: func(e flow.Closing) (flow.Summary, error) {
			w.note(func() { w.reports = append(w.reports, e) })
			return flow.Summary{RunID: e.Run.ID}, nil
		},
		flow.NotifyActivity: func(flow.Run) error { return w.notify() },
	} {
		r.RegisterActivityWithOptions(fn, activity.RegisterOptions{Name: name})
	}
}
