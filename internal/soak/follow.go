package soak

import (
	"context"
	"maps"
	"time"

	"github.com/gpusoak/gpusoak/internal/counter"
	"github.com/gpusoak/gpusoak/internal/cuda"
	"github.com/gpusoak/gpusoak/internal/load"
	"github.com/gpusoak/gpusoak/internal/meter"
	"github.com/gpusoak/gpusoak/internal/result"
	"github.com/gpusoak/gpusoak/internal/samples"
)

// guardEvery is how often the guards look at a load that is between checkpoints.
const guardEvery = 250 * time.Millisecond

// follow answers the load's events and guards it, until something ends the attempt.
func (a *attempt) follow(ctx context.Context) *ending {
	guard := time.NewTicker(guardEvery)
	defer guard.Stop()
	for done := false; ; {
		var end *ending
		select {
		case event, open := <-a.load.Events:
			if !open {
				return a.exited(done)
			}
			if event.Kind == load.Checkpoint && a.console.Borrow != nil {
				event = a.console.Borrow(a.load, event)
			}
			done = event.Kind == load.Done
			end = a.answer(event)
		case <-guard.C:
			if end = a.interrupted(ctx); end == nil {
				end = a.onClock()
			}
		}
		if end != nil {
			return end
		}
	}
}

func (a *attempt) answer(event load.Event) *ending {
	a.children = event.Children
	switch event.Kind {
	case load.Checkpoint:
		return a.onCheckpoint(event)
	case load.Context:
		a.meter.Attach(func() []int { return []int{a.load.PID()} })
		a.env.Runtime = cuda.Spell(int(event.Number))
		if a.env.Runtime != a.Cell.CUDA {
			return ended(result.RigFailed, "the libcudart that was taken for %s says that it is %s", a.Cell.CUDA, a.env.Runtime)
		}
		a.expectWithin(0)
	case load.Tick:
		if a.pace.started {
			a.pace.advanceTo(event.Clock)
		}
		if end := a.sampleByClock(); end != nil {
			return end
		}
	case load.Room:
		if err := a.countedRoom(event.Number); err != nil {
			return rigFailed(err)
		}
	case load.Done:
		a.meter.Detach()
	default:
		return a.failed(event)
	}
	a.load.Go(0, 0)
	return nil
}

func (a *attempt) onCheckpoint(event load.Event) *ending {
	arrived := time.Now()
	first, phase := !a.pace.started, samples.Checkpoint
	if a.pace.resting() {
		phase = samples.Rest
	}
	a.pace.advanceTo(event.Clock)
	second := a.iterations == 0 && event.Iteration > 0
	a.iterations = event.Iteration
	hung := a.readAtCheckpoint()
	if event.Number >= 0 {
		a.latest.Values[counter.HeapInUse] = float64(event.Number)
	} else {
		a.latest.Absent[counter.HeapInUse] = "mallinfo2 needs glibc 2.33 or later"
	}
	if a.checkpoint, a.inside = a.latest, (meter.Reading{}); first {
		a.first = a.latest
		maps.Copy(a.first.Values, a.room.Values)
	}
	if err := a.record(phase); err != nil {
		return rigFailed(err)
	}
	if hung != nil {
		return hung
	}
	// Before the first iteration, which may be the last, and after it, when what loads lazily is there.
	if first || second {
		a.captureEnvironment()
		if err := a.checkLibCUDA(); err != nil {
			return rigFailed(err)
		}
	}

	// The load goes on before the guards look, since judging the samples takes a while.
	if a.pace.done(a.iterations) >= 1 && !a.extend() {
		a.finishing = true
		a.snapshot()
		a.load.Stop()
		a.expectWithin(0)
		return nil
	}
	a.pace.stalled(time.Since(arrived))
	rest, seconds := a.pace.order()
	if rest {
		a.load.Rest(seconds)
	} else {
		a.load.Go(seconds, a.pace.stopAt(a.iterations))
	}
	a.expectWithin(seconds)
	return a.guard()
}

func (a *attempt) expectWithin(seconds float64) {
	a.overdue = time.Now().Add(time.Duration(seconds*float64(time.Second)) + a.Settings.HangTimeout.Duration())
}

func (a *attempt) onClock() *ending {
	// An event that waits for us is no silence of the load's.
	if time.Now().After(a.overdue) && len(a.load.Events) == 0 {
		return a.silent()
	}
	a.publish("")
	// Until the load has its context, the meter would take it for a neighbour.
	if a.setup.Virtual || a.finishing || a.env.Runtime == "" {
		return nil
	}
	a.pace.advance()
	if a.pace.started && a.pace.now-a.recorder.lastAt < guardEvery.Seconds() {
		return nil
	}
	return a.sampleByClock()
}

// sampleByClock looks at a load that is inside an iteration. The sample is kept only if checkpoints
// have stopped coming.
func (a *attempt) sampleByClock() *ending {
	if end := a.read(); end != nil {
		return end
	}
	if a.scenario.Forks { // its children come and go, so only a checkpoint can tell them from neighbours
		delete(a.latest.Values, counter.Neighbours)
	}
	if a.inside.Values == nil {
		a.inside = a.latest
	}
	if a.pace.started && a.pace.now-a.recorder.lastAt > 2*a.pace.interval()+restStep {
		if err := a.record(samples.Clock); err != nil {
			return rigFailed(err)
		}
	}
	return a.guard()
}

// countedRoom takes the room in the scenario's table. The first count goes into the first sample. The second
// repeats the last sample, since counting has moved every other counter.
func (a *attempt) countedRoom(free int64) error {
	a.room = meter.NewReading()
	a.expectWithin(0)
	if free < 0 {
		a.room.Absent[counter.HandlesFree] = "the driver's table is too large to fill"
		return nil
	}
	if a.room.Values[counter.HandlesFree] = float64(free); !a.finishing {
		return nil
	}
	a.latest.Values[counter.HandlesFree] = float64(free)
	return a.record(samples.Clock)
}

// The driver may list a child for a moment after it has exited.
func (a *attempt) readAtCheckpoint() *ending {
	hadNone := a.checkpoint.Values[counter.Neighbours] == 0
	end := a.read()
	if end == nil && a.scenario.Forks && hadNone && a.hasNeighbours() {
		time.Sleep(guardEvery)
		return a.read()
	}
	return end
}

func (a *attempt) read() *ending {
	var err error
	a.latest, err = a.meter.Read(a.pace.now)
	if others, counted := a.latest.Values[counter.Neighbours]; counted {
		a.latest.Values[counter.Neighbours] = max(others-float64(a.children), 0)
	}
	a.shared = a.shared || a.lease != nil && a.lease.Shared()
	a.health.observe(a.latest)
	if err != nil {
		a.measured.Unfit = err.Error()
		return faulted(result.Finding{Kind: result.KindHang, Summary: "hangs the driver: " + err.Error(), Iteration: new(a.iterations)})
	}
	return nil
}

func (a *attempt) record(phase samples.Phase) error {
	return a.recorder.add(samples.Sample{Seconds: a.pace.now, Iteration: a.iterations, Phase: phase, Values: a.latest.Values})
}
