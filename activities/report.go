package activities

import (
	"context"
	"errors"
	"time"

	"go.temporal.io/sdk/activity"

	"github.com/gpusoak/gpusoak/internal/archive"
	"github.com/gpusoak/gpusoak/internal/flow"
	"github.com/gpusoak/gpusoak/internal/history"
	"github.com/gpusoak/gpusoak/internal/notify"
	"github.com/gpusoak/gpusoak/internal/plan"
	"github.com/gpusoak/gpusoak/internal/publish"
	"github.com/gpusoak/gpusoak/internal/result"
	"github.com/gpusoak/gpusoak/internal/review"
	"github.com/gpusoak/gpusoak/internal/store"
)

const (
	// maxRounds ends a run whose reruns keep failing to leave results.
	maxRounds = 5
	// lookBack is how many earlier runs are read to tell what is new, since the last may have left a cell undecided.
	lookBack = 7
)

// soFar reads a run's plan and results. A damaged result counts as none, which leaves its cell undecided.
func soFar(ctx context.Context, run archive.Run) (*plan.Plan, map[string]result.Cell, error) {
	var p plan.Plan
	if err := run.Plan(ctx, &p); err != nil {
		return nil, nil, unlessOutage(ctx, err)
	}
	results, err := run.Results(ctx)
	if errors.Is(err, store.ErrUnreadable) {
		activity.GetLogger(ctx).Error("some results cannot be read", "error", err)
	} else if err != nil {
		return nil, nil, err
	}
	done := make(map[string]result.Cell, len(results))
	for _, r := range results {
		done[r.ID] = r
	}
	return &p, done, nil
}

// review fills a round with the reruns that the results so far call for, if any.
func (c *Control) review(ctx context.Context, round flow.Round) (flow.Round, error) {
	defer heartbeat(ctx, nil)()
	p, done, err := soFar(ctx, c.archive(round.Run.ID))
	if err != nil || round.Number > maxRounds {
		return round, err
	}
	return c.deal(ctx, round, review.FollowUps(p, done))
}

func (c *Control) report(ctx context.Context, closing flow.Closing) (flow.Summary, error) {
	defer heartbeat(ctx, nil)()
	run := c.archive(closing.Run.ID)
	p, done, err := soFar(ctx, run)
	if err != nil {
		return flow.Summary{}, err
	}
	report := review.Report(p, done, closing.Cancelled, time.Now().UTC())
	if report.PartOf == "" {
		earlier, _, err := history.Load(ctx, c.Store, history.Filter{Name: report.Name, Simulated: report.Simulated, Before: run.ID, Last: lookBack})
		if err != nil {
			return flow.Summary{}, err
		}
		history.Annotate(&report, earlier)
	}
	summary := flow.Summary{RunID: run.ID, Verdict: report.Verdict, Reason: report.Reason, Cancelled: report.Cancelled}
	return summary, publish.Run(ctx, run, &report)
}

func (c *Control) notify(ctx context.Context, r flow.Run) error {
	if c.Webhook == "" {
		return nil
	}
	defer heartbeat(ctx, nil)()
	run := c.archive(r.ID)
	report, err := run.Report(ctx)
	if err != nil || report.PartOf != "" { // an inquiry tells its answer, and not each of its steps
		return err
	}
	return unlessPassing(notify.Send(ctx, c.Webhook, c.WebhookFormat, report, run.Location(archive.HTMLFile)))
}

// unlessPassing makes final a webhook's error that trying again will not mend.
func unlessPassing(err error) error {
	if errors.Is(err, notify.ErrPermanent) {
		return final(err)
	}
	return err
}
