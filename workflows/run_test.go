package workflows

import (
	"errors"
	"testing"

	"go.temporal.io/sdk/testsuite"

	"github.com/gpusoak/gpusoak/internal/flow"
)

// finish runs a Run, which must report once and record so many cells, each once.
func (w *world) finish(t *testing.T, env *testsuite.TestWorkflowEnvironment, cells int) flow.Closing {
	t.Helper()
	env.ExecuteWorkflow(flow.RunWorkflow, flow.Request{})
	distinct := map[string]bool{}
	for _, o := range w.outcomes {
		distinct[o.Cell.ID] = true
	}
	if err := env.GetWorkflowError(); err != nil || len(w.reports) != 1 || len(w.outcomes) != cells || len(distinct) != cells {
		t.Fatalf("%d reports and %d results for %d of %d cells: %v", len(w.reports), len(w.outcomes), len(distinct), cells, err)
	}
	return w.reports[0]
}

func TestEveryCellOfEveryRoundRunsOnce(t *testing.T) {
	for _, hosts := range []int{0, 3, groupSize + 1} {
		w := newWorld()
		w.hosts, w.cells, w.rounds = hosts, 3, 2
		if w.finish(t, w.environment(), hosts*3*2).Cancelled {
			t.Error("the run is reported as cancelled")
		}
	}
}

func TestNothingBeginsAfterTheDeadline(t *testing.T) {
	w := newWorld()
	w.rounds, w.deadline = 2, dusk
	w.finish(t, w.environment(), 0)
}

func TestAWebhookThatFailsDoesNotFailTheRun(t *testing.T) {
	w, tries := newWorld(), 0
	w.notify = func() error { tries++; return errors.New("it is down") }
	if w.finish(t, w.environment(), 1); tries < 2 {
		t.Errorf("it was tried %d times", tries)
	}
}
