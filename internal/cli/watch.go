package cli

import (
	"context"
	"errors"
	"fmt"
	"time"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/serviceerror"

	"github.com/gpusoak/gpusoak/internal/archive"
	"github.com/gpusoak/gpusoak/internal/progress"
	"github.com/gpusoak/gpusoak/internal/result"
	"github.com/gpusoak/gpusoak/internal/store"
	"github.com/gpusoak/gpusoak/internal/wait"
)

// watch shows a run's progress until its report is in the store. It sits out outages of the store and of
// Temporal, as the run does.
func (a *app) watch(ctx context.Context, t *temporal, run archive.Run) (*result.Report, error) {
	columns, rows := terminalSize(a.stderr)
	display := progress.NewDisplay(a.stderr, columns, rows)
	defer display.Clear()
	tracker := progress.NewTracker(run)
	ended := make(chan error, 1)
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	go func() { ended <- awaitEnd(ctx, t, run.ID) }()

	for pause := 500 * time.Millisecond; ; {
		var failure error
		select {
		case failure = <-ended:
			ended, pause = nil, time.Second
		case <-time.After(pause):
		case <-ctx.Done():
			return nil, ctx.Err()
		}
		began := time.Now()
		status, err := tracker.Poll(ctx)
		if err == nil {
			display.Show(status)
			pause = max(500*time.Millisecond, 10*time.Since(began)) // a large fleet is polled less often
		}
		finished, err := run.Report(ctx)
		switch {
		case err == nil || errors.Is(err, store.ErrUnreadable):
			return finished, err
		case failure != nil:
			return nil, fmt.Errorf("run %s ended without a report: %w", run.ID, failure)
		case ended == nil && errors.Is(err, store.ErrNotFound):
			return nil, err
		case !errors.Is(err, store.ErrNotFound) && ctx.Err() == nil:
			display.Warn("the store cannot be reached; still waiting")
		}
	}
}

// awaitEnd returns once the workflow has closed, with the reason if it did not complete.
func awaitEnd(ctx context.Context, t *temporal, id string) error {
	for {
		err := t.GetWorkflow(ctx, id, "").Get(ctx, nil)
		if err == nil || checkOpen(ctx, t, id) != nil || wait.For(ctx, time.Second) != nil {
			return err
		}
	}
}

// checkOpen fails if Temporal says that the run's workflow is unknown or has ended badly. An outage says nothing.
func checkOpen(ctx context.Context, t *temporal, id string) error {
	described, err := t.DescribeWorkflowExecution(ctx, id, "")
	if _, unknown := errors.AsType[*serviceerror.NotFound](err); unknown {
		return fmt.Errorf("this Temporal server does not know run %s; was it started with another address or home?", id)
	}
	switch status := described.GetWorkflowExecutionInfo().GetStatus(); status {
	case enums.WORKFLOW_EXECUTION_STATUS_UNSPECIFIED, enums.WORKFLOW_EXECUTION_STATUS_RUNNING, enums.WORKFLOW_EXECUTION_STATUS_COMPLETED:
		return nil
	default:
		return fmt.Errorf("run %s has ended without a report: its workflow's status is %s", id, status)
	}
}

// cancel stops a run and waits for its report.
func (a *app) cancel(ctx context.Context, t *temporal, run archive.Run) (*result.Report, error) {
	err := t.CancelWorkflow(ctx, run.ID, "")
	if _, closed := errors.AsType[*serviceerror.NotFound](err); err != nil && !closed {
		return nil, fmt.Errorf("cancelling: %w; the run goes on until 'gpusoak cancel %s' succeeds", err, run.ID)
	}
	return a.watch(ctx, t, run)
}
