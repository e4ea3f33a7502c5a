package soak

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/gpusoak/gpusoak/internal/diagnose"
	"github.com/gpusoak/gpusoak/internal/judge"
	"github.com/gpusoak/gpusoak/internal/lease"
	"github.com/gpusoak/gpusoak/internal/load"
	"github.com/gpusoak/gpusoak/internal/meter"
	"github.com/gpusoak/gpusoak/internal/result"
	"github.com/gpusoak/gpusoak/internal/scenario"
	"github.com/gpusoak/gpusoak/internal/spool"
	"github.com/gpusoak/gpusoak/kernels"
)

// ending is why an attempt ends. Every step that can end one returns an *ending, and nil to go on.
type ending struct {
	kind   result.Ending
	reason string
	fault  *result.Finding
	look   *judge.Judgement // the look at the samples that ended it
}

func ended(kind result.Ending, format string, args ...any) *ending {
	return &ending{kind: kind, reason: fmt.Sprintf(format, args...)}
}

func rigFailed(err error) *ending { return ended(result.RigFailed, "%v", err) }

func faulted(f result.Finding) *ending {
	return &ending{kind: result.Faulted, reason: f.Summary, fault: &f}
}

// process is what an attempt runs.
type process interface {
	PID() int
	Kill(within time.Duration) (gone bool)
}

// attempt is the state of one soak. Only one goroutine touches it.
type attempt struct {
	Spec
	spool    spool.Dir
	scenario scenario.Scenario
	console  Console

	lease   *lease.Lease
	meter   meter.Meter
	setup   load.Setup
	process process // the load or the guest
	load    *load.Load
	guest   *guest
	limits  limits

	recorder    *recorder
	pace        pace
	pulse       pulse
	looks       looks
	diagnostics *diagnose.Collector // nil in simulation
	health      health
	env         *environment

	began         time.Time     // when the load was started
	idle          meter.Reading // before that
	first         meter.Reading // at the first checkpoint
	checkpoint    meter.Reading // at the latest
	inside        meter.Reading // the first by the clock since then, which includes the iteration's own objects
	latest        meter.Reading
	room          meter.Reading // in the scenario's table of handles, if that is counted
	children      int           // of the load, which are no neighbours
	iterations    int64
	shared        bool
	snapshotTaken bool
	finishing     bool      // the load has been told to stop
	overdue       time.Time // when its silence becomes a hang
	published     time.Time
	measured      result.Measurements
}

// Console is where an attempt that somebody is watching shows itself. Any part may be nil.
type Console struct {
	Progress func(result.Progress) // called about once a second
	Stdin    *os.File              // a program's
	Output   io.Writer
	// Borrow gets each checkpoint before the meter does, and may run the load unmetered, as a benchmark must.
	// It returns the event at which the load then waits.
	Borrow func(*load.Load, load.Event) load.Event
}

// Run makes the attempt that spec describes, and leaves its result in the spool too. The caller holds the
// spool's lock. Cancelling ctx stops the attempt. The result is valid even with an error, which says only
// that it could not be stored.
func Run(ctx context.Context, dir spool.Dir, spec Spec, console Console) (result.Soak, error) {
	a := &attempt{Spec: spec, spool: dir, console: console}
	outcome := a.conclude(a.run(ctx))
	if a.diagnostics != nil && outcome.Verdict.IsFinding() {
		_ = a.diagnostics.Finish(ctx, dir.Path(spool.Diagnostics)) // a bundle lists what it lacks
	}
	if a.lease != nil { // only now, so that the next soak is not in the diagnostics
		a.lease.Close()
	}
	return outcome, dir.Write(spool.Result, outcome)
}

func (a *attempt) run(ctx context.Context) *ending {
	var err error
	if a.Cell.Exec != nil {
		_, err = a.command()
	} else {
		a.scenario, err = kernels.Scenarios().Find(a.Cell.Scenario)
	}
	if err != nil {
		return ended(result.Misplaced, "%v", err)
	}
	machine, lockDir, err := a.Settings.Machine()
	if err != nil {
		return rigFailed(err)
	}
	if a.Cell.GPUUUID != "" {
		if a.lease, err = lease.Open(lockDir, a.Cell.GPUUUID, a.Cell.Alone); err != nil {
			return rigFailed(err)
		}
		if end := a.awaitLease(ctx); end != nil {
			return end
		}
	}

	if a.Cell.Exec != nil && a.Settings.Simulated {
		a.meter, err = meter.ForProgram(nil, meter.Inventory{}, errors.New("a real program cannot use a simulated GPU"))
	} else {
		a.meter, a.setup, err = machine.Open(a.Cell)
	}
	if err != nil {
		return ended(result.Misplaced, "%v", err)
	}
	defer a.meter.Close()
	a.env = &environment{Environment: a.describe()}
	a.limits = limitsFor(a.env.Environment, a.Settings)
	if end := a.awaitIdleGPU(ctx); end != nil {
		return end
	}
	return a.soak(ctx)
}

// soak runs the load from its start until it has gone.
func (a *attempt) soak(ctx context.Context) *ending {
	if err := a.spool.Reserve(); err != nil {
		return rigFailed(spoolError(err))
	}
	log, err := os.Create(a.spool.Path(spool.LoadLog))
	if err != nil {
		return rigFailed(spoolError(err))
	}
	defer log.Close()
	if a.recorder, err = newRecorder(a.spool); err != nil {
		return rigFailed(spoolError(err))
	}
	a.health = health{before: a.meter.Wear()}
	a.meter.Xids() // those from before are somebody else's
	if a.lease != nil {
		a.setup.Files = append(a.setup.Files, a.lease.Files()...)
	}
	if !a.Settings.Simulated {
		a.diagnostics = diagnose.Begin(a.Settings.Diagnostics)
	}
	a.began, a.pace = time.Now(), newPace(a.Cell, a.scenario, a.setup.Virtual)

	followed := make(chan struct{})
	go a.pulse.keepUntil(followed)
	end := a.allowForSuspension(a.startAndFollow(ctx, log))
	close(followed)
	if a.process != nil {
		a.clearUp()
	}
	if err := a.recorder.close(); err != nil && end.fault == nil {
		return rigFailed(err)
	}
	return end
}

func (a *attempt) startAndFollow(ctx context.Context, log *os.File) *ending {
	if a.Cell.Exec == nil {
		var err error
		if a.load, err = load.Start(a.Cell, a.setup, a.limits.growth, log); err != nil {
			return ended(result.RigFailed, "the load does not start: %v", err)
		}
		a.process = a.load
		a.expectWithin(0)
		return a.follow(ctx)
	}
	if err := a.startProgram(log); err != nil {
		return rigFailed(err)
	}
	if a.Cell.Exec.Repeat {
		return a.repeatProgram(ctx)
	}
	return a.followProgram(ctx)
}
