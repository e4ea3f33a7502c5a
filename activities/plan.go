package activities

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"time"
	_ "time/tzdata" // a worker's image may have no zone files

	"golang.org/x/sync/errgroup"

	"github.com/gpusoak/gpusoak/internal/cell"
	"github.com/gpusoak/gpusoak/internal/flow"
	"github.com/gpusoak/gpusoak/internal/plan"
	"github.com/gpusoak/gpusoak/internal/units"
)

const (
	// batchSize bounds a Host workflow's history, and the payload that brings it its cells.
	batchSize = 250
	// noHost is the Host workflow of the cells that have none.
	noHost = "no-host"
	// selectorFile holds a run's choice of hosts, which may be too long to travel with every cell.
	selectorFile = "hosts.json"
)

// plan assigns the request's cells to GPUs, stores the plan and returns the first round.
func (c *Control) plan(ctx context.Context, request flow.Request) (flow.Round, error) {
	defer heartbeat(ctx, nil)()
	p, err := c.makePlan(ctx, request)
	if err != nil {
		return flow.Round{}, err
	}
	p.RunID, p.RerunOf, p.Started, p.Simulated = request.RunID, request.RerunOf, request.Started, request.Scope.Simulated

	run := flow.Run{
		ID: request.RunID, StoreID: request.StoreID, Scope: request.Scope, Started: request.Started,
		HostTimeout: request.HostTimeout, GPUWait: units.SecondsOf(p.Patience()),
	}
	// No host will ever join a simulated fleet or a fleet of one.
	if p.Wait != nil || request.Scope == (flow.Scope{}) {
		run.HostWait = run.GPUWait
	}
	if p.Window > 0 {
		run.Deadline = request.Started.Add(p.Window.Duration())
	}

	var cells []cell.Cell
	for _, planned := range p.Cells {
		if planned.Status == plan.Ready || planned.Status == plan.NoHost && run.HostWait > 0 {
			cells = append(cells, planned.Cell)
		}
	}
	selector, err := json.Marshal(p.Hosts)
	if err == nil {
		err = c.archive(run.ID).PutFile(ctx, selectorFile, selector)
	}
	if err == nil {
		err = c.archive(run.ID).PutPlan(ctx, p)
	}
	if err != nil {
		return flow.Round{}, err
	}
	return c.deal(ctx, flow.Round{Run: run, Number: 1}, cells)
}

func (c *Control) makePlan(ctx context.Context, request flow.Request) (*plan.Plan, error) {
	hosts, err := c.board().Hosts(ctx)
	if err != nil {
		return nil, err
	}
	hosts = inScope(hosts, request.Scope)
	var p *plan.Plan
	if request.RerunOf != "" {
		var old plan.Plan
		earlier := c.archive(request.RerunOf)
		report, readErr := earlier.Report(ctx)
		if readErr = cmp.Or(readErr, earlier.Plan(ctx, &old)); readErr != nil {
			return nil, unlessOutage(ctx, readErr)
		}
		p, err = plan.Rerun(&old, report, hosts, c.Catalog, time.Now())
	} else if err = narrowWindow(request); err == nil {
		p, err = plan.Make(request.Matrix, hosts, c.Catalog, time.Now())
	}
	if err != nil {
		return nil, final(err)
	}
	return p, nil
}

// narrowWindow closes the matrix's window no later than the request's time of day.
func narrowWindow(request flow.Request) error {
	if request.Until == "" {
		return nil
	}
	zone, err := time.LoadLocation(request.TimeZone)
	if err != nil {
		return err
	}
	clock, err := time.Parse("15:04", request.Until)
	if err != nil {
		return fmt.Errorf("the deadline is no time of day: %w", err)
	}
	due := cmp.Or(request.Due, request.Started).In(zone)
	end := time.Date(due.Year(), due.Month(), due.Day(), clock.Hour(), clock.Minute(), 0, 0, zone)
	if !end.After(due) {
		end = end.AddDate(0, 0, 1)
	}
	// A run that begins after its deadline has no room for any cell, whereas a window of 0 is no limit.
	if window := units.SecondsOf(max(end.Sub(request.Started), time.Second)); request.Matrix.Window == 0 || window < request.Matrix.Window {
		request.Matrix.Window = window
	}
	return nil
}

// deal stores a round's cells in batches, by Host workflow.
func (c *Control) deal(ctx context.Context, round flow.Round, cells []cell.Cell) (flow.Round, error) {
	shares := share(cells)
	puts, ctx := errgroup.WithContext(ctx)
	puts.SetLimit(16)
	for _, name := range slices.Sorted(maps.Keys(shares)) {
		batches := slices.Collect(slices.Chunk(shares[name], batchSize))
		round.Hosts = append(round.Hosts, flow.Quota{Host: name, Batches: len(batches)})
		for n, batch := range batches {
			puts.Go(func() error { return c.archive(round.Run.ID).PutBatch(ctx, round.Number, name, n, batch) })
		}
	}
	return round, puts.Wait()
}

// share gives each host's cells to one Host workflow. A batch ends before the next begins, so a host with
// more than one batch has a workflow for each GPU, and none waits for another.
func share(cells []cell.Cell) map[string][]cell.Cell {
	count, gpus := map[string]int{}, map[string][]string{}
	for _, c := range cells {
		if count[c.Host]++; !slices.Contains(gpus[c.Host], c.GPUUUID) {
			gpus[c.Host] = append(gpus[c.Host], c.GPUUUID)
		}
	}
	shares := map[string][]cell.Cell{}
	for _, c := range cells {
		name := cmp.Or(c.Host, noHost)
		if count[c.Host] > batchSize {
			name += fmt.Sprint("+gpu", slices.Index(gpus[c.Host], c.GPUUUID))
		}
		shares[name] = append(shares[name], c)
	}
	return shares
}

func (c *Control) batch(ctx context.Context, b flow.Batch) ([]cell.Cell, error) {
	cells, err := c.archive(b.Run.ID).Batch(ctx, b.Round, b.Quota.Host, b.Number)
	return cells, unlessOutage(ctx, err)
}
