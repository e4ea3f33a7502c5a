package workflows

import (
	"errors"
	"time"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/gpusoak/gpusoak/internal/exhibit"
	"github.com/gpusoak/gpusoak/internal/flow"
	"github.com/gpusoak/gpusoak/internal/result"
)

// confirm runs the reproducer on both sides at once, and stores what it said.
func confirm(ctx workflow.Context, challenge flow.Challenge) error {
	c := exhibit.Confirmation{SchemaVersion: result.SchemaVersion}
	control := workflow.NewWaitGroup(ctx)
	if challenge.Unaffected != nil {
		control.Go(ctx, func(ctx workflow.Context) { c.Unaffected = new(check(ctx, challenge.Run, *challenge.Unaffected)) })
	}
	c.Affected = check(ctx, challenge.Run, challenge.Affected)
	if control.Wait(ctx); isCancelled(ctx) {
		return ctx.Err()
	}
	return callLocal(ctx, flow.ConfirmedActivity, flow.Confirmed{RunID: challenge.Run.ID, Confirmation: c}, nil)
}

// check runs the loop on its own GPU, or on a like one if that has gone. If it cannot, the check says why.
func check(ctx workflow.Context, run flow.Run, loop exhibit.Loop) exhibit.Check {
	var p flow.Placement
	var checked exhibit.Check
	switch err := callLocal(ctx, flow.PlaceActivity, flow.Seek{Job: flow.Job{Run: run, Cell: loop.Cell}}, &p); {
	case err != nil:
		return unchecked(loop, err.Error())
	case p.Halted != nil:
		return unchecked(loop, "this combination "+p.Halted.Summary)
	case p.Why != "":
		return unchecked(loop, p.Why)
	}
	loop.Cell = p.Cell
	ctx = workflow.WithActivityOptions(ctx, workflow.ActivityOptions{
		TaskQueue:              flow.HostQueue(run.StoreID, loop.Cell.Host),
		ScheduleToStartTimeout: run.HostTimeout.Duration(),
		StartToCloseTimeout:    forever,
		HeartbeatTimeout:       20 * time.Second,
		RetryPolicy:            &temporal.RetryPolicy{MaximumAttempts: 2}, // the loop dies with its worker
	})
	if err := workflow.ExecuteActivity(ctx, flow.ReproduceActivity, loop).Get(ctx, &checked); err != nil {
		if refusal, ok := errors.AsType[*temporal.ApplicationError](err); ok {
			return unchecked(loop, refusal.Message())
		}
		return unchecked(loop, "the worker on "+loop.Cell.Host+" did not answer")
	}
	return checked
}

func unchecked(loop exhibit.Loop, why string) exhibit.Check {
	return exhibit.Check{Cell: loop.Cell, Outcome: exhibit.CannotTell, Output: "CANNOT TELL: " + why + "\n"}
}
