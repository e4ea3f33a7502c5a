package bench

import (
	"context"
	"testing"
	"time"

	"github.com/gpusoak/gpusoak/internal/cell"
	"github.com/gpusoak/gpusoak/internal/load"
	"github.com/gpusoak/gpusoak/internal/result"
	"github.com/gpusoak/gpusoak/internal/soak"
	"github.com/gpusoak/gpusoak/internal/units"
	"github.com/gpusoak/gpusoak/kernels"
)

// A metered turn ends at the first checkpoint after meteredTurn seconds of load. A bare one has no checkpoint
// inside it, and is long enough for the halt at its start to count for little.
const meteredTurn, bareTurn = 1.0, 1.5

// turns has one process run its loop metered and bare by turns. Two processes can differ in speed by more than
// the meter costs.
type turns struct {
	testing.TB
	least  int64   // iterations, which have checkpoints of their own and are left out
	length float64 // of all turns together
	stop   func()

	last                load.Event // at which the meter got the load back
	iterations, seconds float64    // of the metered turn under way
	rounds              []round
}

func (t *turns) borrow(l *load.Load, now load.Event) load.Event {
	before := t.last
	t.last = now
	if rested := now.Iteration == before.Iteration; rested || before.Iteration < t.least || t.length <= 0 {
		return now
	}
	t.iterations += float64(now.Iteration - before.Iteration)
	if t.seconds += now.Clock - before.Clock; t.seconds < meteredTurn {
		return now
	}

	t.last = t.runBare(l)
	took := t.last.Clock - now.Clock
	t.rounds = append(t.rounds, round{t.iterations / t.seconds, float64(t.last.Iteration-now.Iteration) / took})
	if t.length -= t.seconds + took; t.length <= 0 {
		t.stop()
	}
	t.iterations, t.seconds = 0, 0
	return t.last
}

func (t *turns) runBare(l *load.Load) load.Event {
	l.Go(bareTurn, 0)
	event := <-l.Events
	for ; event.Kind == load.Tick; event = <-l.Events {
		l.Go(0, 0)
	}
	if event.Kind != load.Checkpoint {
		t.Fatalf("the load ended in a bare turn: %+v", event)
	}
	return event
}

// takeTurns begins a soak of an hour, and gives the rounds that fit into -length.
func (r rig) takeTurns(c cell.Cell) []round {
	s, _ := kernels.Scenarios().Find(c.Scenario)
	c.Duration = units.SecondsOf(time.Hour)
	ctx, stop := context.WithCancel(r.Context())
	defer stop()
	t := turns{TB: r, least: s.MinIterations, length: length.Seconds(), stop: stop}
	soaked, _ := r.soak(ctx, c, soak.Console{Borrow: t.borrow})
	if soaked.Ending != result.Stopped && soaked.Ending != result.Completed || len(t.rounds) == 0 {
		r.Fatalf("%s after %d rounds: %s", soaked.Verdict, len(t.rounds), soaked.Reason)
	}
	return t.rounds
}

func BenchmarkTurns(b *testing.B) {
	for _, s := range kernels.Scenarios() {
		b.Run(s.Name, func(b *testing.B) {
			r := newRig(b, *simulate)
			var rounds []round
			for b.Loop() {
				rounds = append(rounds, r.takeTurns(r.cell(s.Name, uncounted(s)))...)
			}
			report(b, rounds)
		})
	}
}

// On a virtual clock metering is free, so every turn must be as fast as the loop in a process of its own.
func TestTurnsLeaveOutRestsAndNothingElse(t *testing.T) {
	r := newRig(t, true)
	c := r.cell("stream-churn", nil)
	alone, output := r.bare(c, 1000)
	for _, got := range r.takeTurns(c) {
		if !got.even() || !(round{got.bare, alone}).even() {
			t.Errorf("%v; alone, %v: %s", got, alone, output)
		}
	}
}

func TestAMeteredTurnPaysForItsCheckpointsButNotItsRests(t *testing.T) {
	turns := turns{TB: t, least: 100, length: 60}
	for _, e := range []load.Event{
		{Clock: 1}, {Clock: 2, Iteration: 100}, {Clock: 2.25, Iteration: 120}, {Clock: 2.5, Iteration: 120}, {Clock: 3, Iteration: 165},
	} {
		turns.borrow(nil, e)
	}
	if turns.iterations != 65 || turns.seconds != 0.75 {
		t.Errorf("%v iterations in %v s", turns.iterations, turns.seconds)
	}
}
