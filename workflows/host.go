package workflows

import (
	"strconv"

	"go.temporal.io/sdk/workflow"

	"github.com/gpusoak/gpusoak/internal/cell"
	"github.com/gpusoak/gpusoak/internal/flow"
)

// host runs one batch of a host's cells, and continues as new with the next.
// Children do not follow a workflow through that, so a batch ends before the next begins.
func host(ctx workflow.Context, batch flow.Batch) error {
	var cells []cell.Cell
	if err := callLocal(ctx, flow.BatchActivity, batch, &cells); err != nil {
		return err
	}
	stopped := func() bool { return isCancelled(ctx) || batch.Run.Over(workflow.Now(ctx)) }

	soakAll(ctx, batch.Run, cells, stopped)

	if batch.Number++; batch.Number >= batch.Quota.Batches || stopped() {
		return nil
	}
	return workflow.NewContinueAsNewError(ctx, flow.HostWorkflow, batch)
}

// soakAll runs the cells, one at a time on each GPU. None begins once stopped says so.
func soakAll(ctx workflow.Context, run flow.Run, cells []cell.Cell, stopped func() bool) {
	running := workflow.NewWaitGroup(ctx)
	for _, lane := range lanes(cells) {
		running.Go(ctx, func(ctx workflow.Context) {
			for _, c := range lane {
				if !stopped() {
					await(ctx, startChild(ctx, flow.CellWorkflow, run.ID+"/"+c.ID, flow.Job{Run: run, Cell: c}))
				}
			}
		})
	}
	running.Wait(ctx)
}

// lanes splits cells into the queues that run side by side, keeping their order.
func lanes(cells []cell.Cell) [][]cell.Cell {
	const homeless = 16 // lanes for cells that have no GPU yet, in case one turns up
	var all [][]cell.Cell
	index := map[string]int{}
	for i, c := range cells {
		key := c.GPUUUID
		if c.Alone {
			key = "alone"
		} else if key == "" {
			key = strconv.Itoa(i % homeless)
		}
		if _, ok := index[key]; !ok {
			index[key], all = len(all), append(all, nil)
		}
		all[index[key]] = append(all[index[key]], c)
	}
	return all
}
