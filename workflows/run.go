package workflows

import (
	"fmt"
	"slices"
	"time"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/gpusoak/gpusoak/internal/flow"
)

// run plans, runs rounds of cells until the results call for no more, and reports. Its workflow ID is the
// run's ID. A cancelled run still reports.
func run(ctx workflow.Context, request flow.Request) (flow.Summary, error) {
	info := workflow.GetInfo(ctx)
	request.RunID, request.Started = info.WorkflowExecution.ID, info.WorkflowStartTime.UTC()
	always := uncancelled(ctx)

	var round flow.Round
	if err := call(always, flow.PlanActivity, untilItWorks, request, &round); err != nil {
		return flow.Summary{}, err
	}
	for len(round.Hosts) > 0 && ctx.Err() == nil {
		fanOut(ctx, round)
		if isCancelled(ctx) || round.Run.Over(workflow.Now(ctx)) {
			break
		}
		round = flow.Round{Run: round.Run, Number: round.Number + 1}
		if err := call(always, flow.ReviewActivity, untilItWorks, round, &round); err != nil {
			return flow.Summary{}, err
		}
	}

	var summary flow.Summary
	closing := flow.Closing{Run: round.Run, Cancelled: isCancelled(ctx)}
	if err := call(always, flow.ReportActivity, untilItWorks, closing, &summary); err != nil {
		return summary, err
	}
	briefly := &temporal.RetryPolicy{InitialInterval: 2 * time.Second, MaximumAttempts: 6}
	if err := call(always, flow.NotifyActivity, briefly, round.Run, nil); err != nil {
		workflow.GetLogger(ctx).Error("the webhook was not told of the run", "error", err)
	}
	return summary, nil
}

// groupSize keeps a run below Temporal's limit of 2,000 pending children even if each of its 100,000 cells
// has a host of its own.
const groupSize = 100

// fanOut runs one round on its hosts: directly if they are few, and otherwise in groups.
func fanOut(ctx workflow.Context, round flow.Round) {
	var children []workflow.ChildWorkflowFuture
	prefix := fmt.Sprintf("%s/round-%d/", round.Run.ID, round.Number)
	if len(round.Hosts) <= groupSize {
		for _, quota := range round.Hosts {
			batch := flow.Batch{Run: round.Run, Round: round.Number, Quota: quota}
			children = append(children, startChild(ctx, flow.HostWorkflow, prefix+quota.Host, batch))
		}
	} else {
		for quotas := range slices.Chunk(round.Hosts, groupSize) {
			part := flow.Round{Run: round.Run, Number: round.Number, Hosts: quotas}
			children = append(children, startChild(ctx, flow.GroupWorkflow, prefix+"from/"+quotas[0].Host, part))
		}
	}
	for _, child := range children {
		await(ctx, child)
	}
}

func group(ctx workflow.Context, round flow.Round) error {
	fanOut(ctx, round)
	return nil
}
