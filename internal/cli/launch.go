package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"go.temporal.io/sdk/client"

	"github.com/gpusoak/gpusoak/internal/archive"
	"github.com/gpusoak/gpusoak/internal/fleet"
	"github.com/gpusoak/gpusoak/internal/flow"
	"github.com/gpusoak/gpusoak/internal/plan"
	"github.com/gpusoak/gpusoak/internal/result"
	"github.com/gpusoak/gpusoak/internal/review"
	"github.com/gpusoak/gpusoak/internal/runid"
	"github.com/gpusoak/gpusoak/internal/store"
	"github.com/gpusoak/gpusoak/internal/units"
	"github.com/gpusoak/gpusoak/internal/wait"
	"github.com/gpusoak/gpusoak/kernels"
)

// launch is a run on its way to Temporal.
type launch struct {
	*app
	request flow.Request
	hosts   []fleet.Host
	preview *plan.Plan // the workflow plans again, but mistakes show here at once
	run     archive.Run
}

func (l *launch) survey(ctx context.Context) (err error) {
	if l.run.Store, l.request.StoreID, err = l.tryStore(ctx); err != nil {
		return err
	}
	l.request.HostTimeout = l.settings.hostTimeout
	l.request.Scope, l.hosts, err = l.reachableHosts(ctx, l.run.Store)
	return err
}

func (l *launch) prepare(ctx context.Context) (err error) {
	if err := l.survey(ctx); err != nil {
		return err
	}
	l.run.ID = runid.New(l.request.Matrix.Name, time.Now())
	l.preview, err = l.makePlan(l.request.Matrix, l.hosts)
	return err
}

func (l *launch) prepareRerun(ctx context.Context, wanted string) error {
	earlier, finished, err := l.storedReport(ctx, wanted)
	if err != nil {
		return err
	}
	var old plan.Plan
	l.useSimulation(finished.Simulated)
	if err := cmp.Or(earlier.Plan(ctx, &old), l.survey(ctx)); err != nil {
		return err
	}
	l.request.RerunOf, l.run.ID = earlier.ID, runid.New(old.Name, time.Now())
	l.preview, err = plan.Rerun(&old, finished, l.hosts, kernels.Scenarios(), time.Now())
	return usage(err)
}

func (a *app) useSimulation(simulate bool) {
	a.simulate, a.settings.host.Simulated = simulate, simulate
}

// canStart is false if no worker is there to take the run, or if it has nothing to do and nothing to wait for.
func (l *launch) canStart() bool {
	served := slices.ContainsFunc(l.hosts, func(h fleet.Host) bool { return h.Problem == "" && !h.Stopped && !h.Missing(time.Now()) })
	return served && l.preview.Count(plan.Ready)+l.preview.Count(plan.NoHost) > 0
}

// connectWithWorker reaches Temporal and, if that is the embedded server, sees that it has a worker.
func (l *launch) connectWithWorker(ctx context.Context) (*temporal, error) {
	t, err := l.connect(ctx)
	if err != nil {
		return nil, err
	}
	if err := l.ensureWorker(ctx, t, l.request.StoreID); err != nil {
		t.Close()
		return nil, err
	}
	return t, nil
}

// start hands the run to Temporal.
func (l *launch) start(ctx context.Context) (*temporal, error) {
	t, err := l.connectWithWorker(ctx)
	if err != nil {
		return nil, err
	}
	options := client.StartWorkflowOptions{ID: l.run.ID, TaskQueue: flow.Queue(l.request.StoreID)}
	// An interrupt must not leave it in doubt whether the run began.
	if _, err = t.ExecuteWorkflow(context.WithoutCancel(ctx), options, flow.RunWorkflow, l.request); err != nil {
		t.Close()
		return nil, fmt.Errorf("starting the run: %w", err)
	}
	return t, nil
}

func (l *launch) detach(ctx context.Context) error {
	t, err := l.start(ctx)
	if err != nil {
		return err
	}
	defer t.Close()
	// The run is known to status and cancel once its plan is stored.
	for errors.Is(l.run.Plan(ctx, &plan.Plan{}), store.ErrNotFound) && wait.For(ctx, 100*time.Millisecond) == nil {
		if err := checkOpen(ctx, t, l.run.ID); err != nil {
			return err
		}
	}
	l.say("Started%s. Follow it with: gpusoak status %s --watch", l.simulatedNote(), l.run.ID)
	return l.emitLine(struct {
		versioned
		RunID     string `json:"run_id"`
		Simulated bool   `json:"simulated"`
	}{current, l.run.ID, l.simulate}, l.run.ID)
}

func (a *app) simulatedNote() string {
	if a.simulate {
		return " on the SIMULATED fleet"
	}
	return ""
}

// finish starts the run and follows it to its report. An interrupt cancels it, which reports too.
func (l *launch) finish(ctx context.Context) (*result.Report, error) {
	if !l.canStart() {
		return l.reportUnstarted(ctx)
	}
	t, err := l.start(ctx)
	if err != nil {
		return nil, err
	}
	defer t.Close()
	expected := ", about " + l.preview.Wall.String()
	if l.simulate {
		expected = l.simulatedNote()
	}
	l.say("Run %s: %s%s", l.run.ID, units.Plural(l.preview.Count(plan.Ready), "cell"), expected)
	if n := l.preview.Count(plan.NoHost); n > 0 {
		l.say("No host can run %s now; 'gpusoak plan' says why.", units.Plural(n, "more cell"))
	}

	finished, err := l.watch(ctx, t, l.run)
	if ctx.Err() == nil {
		return finished, err
	}
	l.say("Cancelling; what was found so far is kept. Interrupt again to leave that to the workers.")
	return l.cancel(context.WithoutCancel(ctx), t, l.run)
}

// reportUnstarted gives a run that can run nothing a report like any other's, which says why.
func (l *launch) reportUnstarted(ctx context.Context) (*result.Report, error) {
	l.preview.RunID, l.preview.Started = l.run.ID, time.Now().UTC()
	finished := review.Report(l.preview, nil, false, l.preview.Started)
	switch {
	case l.ownProblem() != "":
		l.say("This machine can run no soak: %s.\nTo try gpusoak without a GPU, add --simulate.", l.ownProblem())
	case len(l.hosts) == 0:
		l.say("No worker has reported to %s. Start 'gpusoak worker' on each host with that same --store.", l.run.Store)
	}
	return &finished, cmp.Or(l.run.PutPlan(ctx, l.preview), l.run.PutReport(ctx, &finished))
}

// ownProblem says why this machine can run nothing, if it is the whole fleet.
func (l *launch) ownProblem() string {
	if l.request.Scope.Only == "" {
		return ""
	}
	return l.hosts[0].Problem
}
