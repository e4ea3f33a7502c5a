// Package progress follows a run that is under way, through the store alone, and shows how it stands.
package progress

import (
	"context"
	"errors"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/gpusoak/gpusoak/internal/archive"
	"github.com/gpusoak/gpusoak/internal/plan"
	"github.com/gpusoak/gpusoak/internal/result"
	"github.com/gpusoak/gpusoak/internal/store"
)

// Status is how a run stands.
type Status struct {
	SchemaVersion int                    `json:"schema_version"`
	RunID         string                 `json:"run_id"`
	State         string                 `json:"state"` // running, ended or cancelled
	Simulated     bool                   `json:"simulated"`
	Started       time.Time              `json:"started"`
	Verdict       result.Verdict         `json:"verdict,omitempty"` // once it has ended
	Cells         int                    `json:"cells_planned"`
	Done          int                    `json:"cells_done"`
	Verdicts      map[result.Verdict]int `json:"verdicts"` // of the cells that are done, before any reruns
	Running       []result.Progress      `json:"running"`

	// News is the cells that have ended since the last poll.
	News []result.Cell `json:"-"`
}

// Ended is the status of a run that has its report.
func Ended(r *result.Report) Status {
	s := Status{
		SchemaVersion: result.SchemaVersion, RunID: r.RunID, State: "ended", Simulated: r.Simulated, Started: r.Started,
		Verdict: r.Verdict, Cells: len(r.Cells), Done: len(r.Cells), Verdicts: map[result.Verdict]int{}, Running: []result.Progress{},
	}
	if r.Cancelled {
		s.State = "cancelled"
	}
	for _, c := range r.Cells {
		s.Verdicts[c.Verdict]++
	}
	return s
}

// Tracker polls one run. The cells of a GPU end in the plan's order, so a poll asks only for the next on each.
type Tracker struct {
	run    archive.Run
	status Status
	queues [][]string // of cell IDs
}

// NewTracker begins to follow a run.
func NewTracker(run archive.Run) *Tracker { return &Tracker{run: run} }

// Poll reads what has changed. Before the run has been planned, its error is store.ErrNotFound.
func (t *Tracker) Poll(ctx context.Context) (Status, error) {
	if t.status.RunID == "" {
		if err := t.readPlan(ctx); err != nil {
			return Status{}, err
		}
	}
	running, err := t.run.Progress(ctx)
	if err != nil {
		return Status{}, err
	}
	news := make([][]result.Cell, len(t.queues))
	reads, ctx := errgroup.WithContext(ctx)
	reads.SetLimit(16)
	for i, queue := range t.queues {
		reads.Go(func() error {
			for _, id := range queue {
				ended, err := t.run.Result(ctx, id)
				if errors.Is(err, store.ErrNotFound) {
					break
				} else if err != nil {
					return err
				}
				news[i] = append(news[i], ended)
			}
			return nil
		})
	}
	if err := reads.Wait(); err != nil {
		return Status{}, err
	}

	for i := range t.queues {
		t.queues[i] = t.queues[i][len(news[i]):]
	}
	t.status.Running, t.status.News = latest(running), slices.Concat(news...)
	for _, ended := range t.status.News {
		t.status.Done++
		t.status.Verdicts[ended.Verdict]++
	}
	return t.status, nil
}

// latest leaves out what a cell's earlier attempts left behind on other hosts.
func latest(running []result.Progress) []result.Progress {
	last := map[string]int{}
	for _, p := range running {
		last[p.Cell] = max(last[p.Cell], p.Attempt)
	}
	return slices.DeleteFunc(append([]result.Progress{}, running...), func(p result.Progress) bool { return p.Attempt < last[p.Cell] })
}

func (t *Tracker) readPlan(ctx context.Context) error {
	var p plan.Plan
	if err := t.run.Plan(ctx, &p); err != nil {
		return err
	}
	t.status = Status{
		SchemaVersion: result.SchemaVersion, RunID: t.run.ID, State: "running", Simulated: p.Simulated, Started: p.Started,
		Cells: p.Count(plan.Ready), Verdicts: map[result.Verdict]int{},
	}
	queueOf := map[string]int{}
	for _, c := range p.Cells {
		if c.Status != plan.Ready {
			continue
		}
		if _, ok := queueOf[c.GPUUUID]; !ok {
			queueOf[c.GPUUUID], t.queues = len(t.queues), append(t.queues, nil)
		}
		t.queues[queueOf[c.GPUUUID]] = append(t.queues[queueOf[c.GPUUUID]], c.ID)
	}
	return nil
}
