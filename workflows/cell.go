package workflows

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/gpusoak/gpusoak/internal/fleet"
	"github.com/gpusoak/gpusoak/internal/flow"
	"github.com/gpusoak/gpusoak/internal/result"
)

const (
	maxAttempts = 3
	// maxSilences is how many host timeouts a cell sits through for a host that reports to the store but
	// takes no task from Temporal.
	maxSilences = 12
)

// cellState is one cell on its way to an outcome.
type cellState struct {
	flow.Outcome
	avoid, shun []string
}

// soakCell makes attempts at a cell until one says something about the thing under test, and records the
// outcome. A finding is never retried.
func soakCell(ctx workflow.Context, job flow.Job) error {
	s := &cellState{Outcome: flow.Outcome{Job: job}}
	for {
		placed, err := s.place(ctx)
		if err == nil && placed {
			err = s.attempt(ctx)
		}
		if err != nil {
			s.end(result.Error, result.RigFailed, err.Error())
		}
		if err != nil || !placed || s.settled() {
			return callLocal(ctx, flow.RecordActivity, s.Outcome, nil)
		}
	}
}

func (s *cellState) end(verdict result.Verdict, ending result.Ending, reason string) {
	s.Verdict, s.Ending, s.Reason = verdict, ending, reason
}

// place finds the cell a GPU, waiting for one if need be. If it gives up, the outcome says why.
func (s *cellState) place(ctx workflow.Context) (bool, error) {
	for {
		var p flow.Placement
		if err := callLocal(ctx, flow.PlaceActivity, flow.Seek{Job: s.Job, Avoid: s.avoid, Shun: s.shun}, &p); err != nil {
			return false, err
		}
		now := workflow.Now(ctx)
		left := p.Since.Add(s.Run.HostWait.Duration()).Sub(now)
		switch {
		case p.Halted != nil:
			s.end(result.Fault, result.HostDown, p.Halted.Summary)
			s.Finding = p.Halted
		case isCancelled(ctx) && len(s.Attempts) == 0:
			s.end(result.Inconclusive, result.Stopped, "never began: the run was cancelled")
		case isCancelled(ctx), len(s.Attempts) > 0 && (s.Run.Over(now) || len(s.Attempts) >= maxAttempts):
			// The last attempt stands.
		case p.Why == "":
			s.Cell = p.Cell
			return true, nil
		case left > 0 && !s.Run.Over(now):
			// However long the wait, it adds few events to the history.
			_ = workflow.Sleep(ctx, min(left, max(5*time.Second, s.Run.HostWait.Duration()/40))) // a cancel is seen above
			continue
		case len(s.Attempts) == 0:
			s.end(result.Error, result.Absent, s.noHost(p.Why, left))
		}
		return false, nil
	}
}

func (s *cellState) noHost(why string, left time.Duration) string {
	switch {
	case s.Run.HostWait == 0:
		return why
	case left > 0:
		return why + "; it was still so when the run's window closed"
	default:
		return fmt.Sprintf("%s; it was still so after a wait of %s", why, s.Run.HostWait)
	}
}

// attempt runs the next attempt on the cell's host, and notes where not to try again.
func (s *cellState) attempt(ctx workflow.Context) error {
	s.Attempt++
	made, err := s.follow(ctx)
	if err != nil {
		return err
	}
	if made == nil { // the host never took it, and has one more chance if it comes back
		if slices.Contains(s.shun, s.Cell.Host) {
			s.avoid = append(s.avoid, s.Cell.Host)
		}
		s.shun = append(s.shun, s.Cell.Host)
		return nil
	}
	s.Attempts = append(s.Attempts, *made)
	switch made.Ending {
	case result.HostDown, result.Misplaced:
		s.avoid = append(s.avoid, s.Cell.Host)
	case result.Absent, result.RigFailed:
		s.shun = append(s.shun, s.Cell.Host)
	case result.Busy:
		s.avoid = append(s.avoid, s.Cell.GPUUUID)
	default:
		s.shun = append(s.shun, s.Cell.GPUUUID)
	}
	return nil
}

// settled reports whether the last attempt has decided the cell, or shown that another would not.
func (s *cellState) settled() bool {
	if len(s.Attempts) == 0 {
		return false
	}
	last := s.Attempts[len(s.Attempts)-1]
	return last.Verdict.IsFinding() || slices.Contains([]result.Ending{result.Completed, result.Leaking, result.PlantCap}, last.Ending)
}

// follow stays with one attempt through restarts of its worker and outages of Temporal. Those only retry
// the activity, which attaches to the same soak. It gives up only on a host that stays silent.
func (s *cellState) follow(ctx workflow.Context) (*result.Attempt, error) {
	for silences := 1; ; silences++ {
		var made result.Attempt
		err := s.onHost(ctx, flow.SoakActivity, &made)
		if isCancelled(ctx) && err != nil {
			// Cancelling the activity only detaches it from the soak.
			err = s.onHost(uncancelled(ctx), flow.StopActivity, &made)
		}
		var timeout *temporal.TimeoutError
		if !errors.As(err, &timeout) || timeout.TimeoutType() != enums.TIMEOUT_TYPE_SCHEDULE_TO_START {
			return &made, err
		}
		var loss flow.Loss
		if err := callLocal(ctx, flow.LoseActivity, s.Job, &loss); err != nil {
			return nil, err
		}
		deaf := silences >= maxSilences && time.Duration(silences)*s.Run.HostTimeout.Duration() >= fleet.Stale
		if !loss.Alive || deaf || isCancelled(ctx) {
			return loss.Attempt, nil
		}
	}
}

func (s *cellState) onHost(ctx workflow.Context, activity string, made *result.Attempt) error {
	ctx = workflow.WithActivityOptions(ctx, workflow.ActivityOptions{
		TaskQueue:              flow.HostQueue(s.Run.StoreID, s.Cell.Host),
		ScheduleToStartTimeout: s.Run.HostTimeout.Duration(),
		StartToCloseTimeout:    forever,
		HeartbeatTimeout:       min(20*time.Second, s.Run.HostTimeout.Duration()/2),
		RetryPolicy:            &temporal.RetryPolicy{InitialInterval: time.Second, MaximumInterval: 10 * time.Second},
	})
	return workflow.ExecuteActivity(ctx, activity, s.Job).Get(ctx, made)
}
