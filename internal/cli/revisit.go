package cli

import (
	"context"
	"fmt"
	"slices"
	"time"

	"go.temporal.io/sdk/client"

	"github.com/gpusoak/gpusoak/internal/archive"
	"github.com/gpusoak/gpusoak/internal/exhibit"
	"github.com/gpusoak/gpusoak/internal/fleet"
	"github.com/gpusoak/gpusoak/internal/flow"
	"github.com/gpusoak/gpusoak/internal/matrix"
	"github.com/gpusoak/gpusoak/internal/plan"
	"github.com/gpusoak/gpusoak/internal/progress"
	"github.com/gpusoak/gpusoak/internal/units"
	"github.com/gpusoak/gpusoak/kernels"
)

// revisit takes a finding back to the fleet. The workflows leave what they learn in the store.
func (a *app) revisit(ctx context.Context, run archive.Run, e exhibit.Exhibit, p packing) error {
	a.useSimulation(e.Report.Simulated)
	l := &launch{app: a}
	if err := l.survey(ctx); err != nil {
		return err
	}
	serving := slices.DeleteFunc(l.hosts, func(h fleet.Host) bool { return h.Stopped })
	if _, why := plan.Place(e.Loop().Cell, matrix.Selector{}, serving, nil, kernels.Scenarios(), time.Now()); why != "" {
		return fmt.Errorf("the finding cannot be run again: %s; without --narrow and --confirm it can still be packed", why)
	}
	t, err := l.connectWithWorker(ctx)
	if err != nil {
		return err
	}
	defer t.Close()

	again := flow.Run{
		ID: run.ID, StoreID: l.request.StoreID, Scope: l.request.Scope, Started: time.Now().UTC(),
		HostTimeout: l.request.HostTimeout, GPUWait: units.SecondsOf(matrix.Policy{}.Patience()),
	}
	sequel := func(workflow string, input any) error {
		// One that is under way under this ID is joined, not started again.
		options := client.StartWorkflowOptions{ID: run.ID + "/" + e.Cell.ID + "/" + workflow, TaskQueue: flow.Queue(again.StoreID)}
		if _, err := t.ExecuteWorkflow(context.WithoutCancel(ctx), options, workflow, input); err != nil {
			return err
		}
		return a.followSequel(ctx, t, run, options.ID)
	}
	if p.narrow {
		a.say("Narrowing %s%s", e.Cell.Title, a.simulatedNote())
		err = sequel(flow.NarrowWorkflow, flow.Question{Run: again, Cell: e.Cell.ID})
	}
	if p.confirm && err == nil {
		a.say("Running the reproducer's loop for up to %s%s", units.Plural(int(e.Loop().Iterations), "iteration"), a.simulatedNote())
		err = sequel(flow.ConfirmWorkflow, flow.Challenge{Run: again, Affected: e.Loop(), Unaffected: e.Control()})
	}
	return err
}

// followSequel shows the soaks that are running until the workflow ends. An interrupt cancels it.
func (a *app) followSequel(ctx context.Context, t *temporal, run archive.Run, id string) error {
	columns, rows := terminalSize(a.stderr)
	display := progress.NewDisplay(a.stderr, columns, rows)
	defer display.Clear()
	always, leave := context.WithCancel(context.WithoutCancel(ctx))
	defer leave()
	ended := make(chan error, 1)
	go func() { ended <- awaitEnd(always, t, id) }()
	for interrupted := ctx.Done(); ; {
		select {
		case err := <-ended:
			if ctx.Err() != nil {
				return ctx.Err()
			}
			return err
		case <-interrupted:
			interrupted = nil
			display.Warn("Cancelling. Interrupt again to leave that to the workers.")
			if err := t.CancelWorkflow(always, id, ""); err != nil {
				return fmt.Errorf("cancelling: %w", err)
			}
		case <-time.After(time.Second):
			running, _ := run.Progress(always) // the workflow sits out an outage too
			var lines []string
			for _, p := range running {
				lines = append(lines, "  "+progress.Line(p))
			}
			display.Live(lines...)
		}
	}
}
