package worker

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"time"

	"github.com/gpusoak/gpusoak/activities"
	"github.com/gpusoak/gpusoak/internal/board"
	"github.com/gpusoak/gpusoak/internal/build"
	"github.com/gpusoak/gpusoak/internal/fleet"
	"github.com/gpusoak/gpusoak/internal/result"
	"github.com/gpusoak/gpusoak/internal/store"
	"github.com/gpusoak/gpusoak/internal/wait"
)

const (
	// describeEvery is how often a healthy host is looked at again. Each look opens NVML for a moment.
	// A soak checks the driver for itself, so a stale notice costs no more than a move.
	describeEvery = 2 * time.Minute
	sweepEvery    = time.Minute
	// vacateWithin is less than the 30 s that Kubernetes gives a pod by default.
	vacateWithin = 20 * time.Second
)

// poster keeps one host's notice fresh.
type poster struct {
	cfg  *Config
	host *activities.Host

	notice    fleet.Host
	described time.Time
	posted    atomic.Pointer[posting]
}

// posting is the last notice that reached the store.
type posting struct {
	fleet.Host
	unbroken time.Time // since when notices have got there in time
}

// late reports whether the next notice should have arrived by now.
func (p *posting) late() bool { return p == nil || time.Since(p.Seen) > 2*fleet.Refresh }

// steady reports whether the store has worked for long enough that every live host has renewed its notice.
func (p *poster) steady() bool {
	last := p.posted.Load()
	return !last.late() && time.Since(last.unbroken) > 2*fleet.Refresh
}

func (p *poster) board() board.Board { return board.In(p.cfg.Store) }

// join posts the first notice, taking over from the last worker's when each GPU was tested.
func (p *poster) join(ctx context.Context) (err error) {
	if p.notice, err = p.board().Host(ctx, p.host.Settings.Host); err != nil && !errors.Is(err, store.ErrNotFound) {
		return err
	}
	p.describe(ctx)
	return p.post(ctx)
}

func (p *poster) describe(ctx context.Context) {
	fresh := p.cfg.Describe(ctx, p.host.Settings)
	if ctx.Err() != nil {
		return
	}
	fresh.SchemaVersion, fresh.Version = result.SchemaVersion, build.Version()
	fresh.Labels, fresh.Standalone = p.cfg.Labels, p.cfg.Standalone
	if fresh.Problem != "" && fresh.Problem != p.notice.Problem {
		p.host.Logger.Warn("this host can run no soak", "problem", fresh.Problem)
	}
	p.notice, p.described = fresh.After(p.notice), time.Now()
}

func (p *poster) post(ctx context.Context) error {
	p.host.Annotate(&p.notice)
	p.notice.Seen = time.Now().UTC()
	if err := p.board().Post(ctx, p.notice); err != nil {
		p.host.Metrics.StoreFailed()
		return err
	}
	posted := posting{Host: p.notice, unbroken: time.Now()}
	posted.GPUs = slices.Clone(posted.GPUs)
	if last := p.posted.Load(); !last.late() {
		posted.unbroken = last.unbroken
	}
	p.posted.Store(&posted)
	p.host.Metrics.Posted(posted.Host)
	return nil
}

// keepPosting renews the notice when it is due, or the driver or what the GPUs are running has changed. Its
// last notice says that the worker has stopped.
func (p *poster) keepPosting(ctx context.Context) {
	for wait.For(ctx, 2*time.Second) == nil {
		if age := time.Since(p.described); p.host.Changed() || age > describeEvery || p.notice.Problem != "" && age > fleet.Refresh {
			p.describe(ctx)
		}
		p.host.Annotate(&p.notice)
		last := p.posted.Load()
		if time.Since(last.Seen) < fleet.Refresh && last.Driver == p.notice.Driver && slices.Equal(last.GPUs, p.notice.GPUs) {
			continue
		}
		if err := p.post(ctx); err != nil && ctx.Err() == nil {
			p.host.Logger.Warn("the host's notice is delayed", "error", err)
			_ = wait.For(ctx, fleet.Refresh/3) // the loop sees its error
		}
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 3*time.Second)
	defer cancel()
	p.notice.Stopped = true
	if err := p.post(ctx); err != nil {
		p.host.Logger.Warn("the fleet was not told that this worker has stopped", "error", err)
	}
}

// keepSweeping looks after the spools that nobody follows. In the end that is all of them.
func (p *poster) keepSweeping(ctx context.Context) {
	for p.host.Sweep(ctx); wait.For(ctx, sweepEvery) == nil; {
		p.host.Sweep(ctx)
	}
	if p.host.Preemptible {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), vacateWithin)
		defer cancel()
		p.host.Vacate(ctx)
	}
}
