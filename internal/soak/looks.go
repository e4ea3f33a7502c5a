package soak

import (
	"slices"

	"github.com/gpusoak/gpusoak/internal/analysis"
	"github.com/gpusoak/gpusoak/internal/counter"
	"github.com/gpusoak/gpusoak/internal/judge"
	"github.com/gpusoak/gpusoak/internal/result"
	"github.com/gpusoak/gpusoak/internal/samples"
)

// looks are the judgements of a soak that has not ended.
type looks struct {
	taken  int     // that could have stopped it: each raises the evidence that the next one needs
	due    float64 // seconds
	danger float64 // at the last look, as a multiple of the limit
	series []result.Series
}

func (a *attempt) judge(look int) judge.Judgement {
	return a.judgeRows(look, func() (*samples.Table, error) { return readSamples(a.spool) })
}

func (a *attempt) judgeRows(look int, read func() (*samples.Table, error)) judge.Judgement {
	if a.recorder != nil && a.recorder.rows == 0 {
		return judge.Judgement{Verdict: result.Inconclusive, Reason: "ended before it could be measured; --repeat suits a short program"}
	}
	table, err := read()
	if err != nil {
		return judge.Judgement{Verdict: result.Error, Reason: "the samples cannot be read: " + err.Error()}
	}
	return analysis.Samples(table, judge.Options{Budgets: a.Cell.Budgets, Room: a.checkpoint.Room, Shared: a.shared, Look: look})
}

// danger is the most that any memory has grown, as a multiple of what a leak may take.
func (a *attempt) danger() float64 {
	var most float64
	for name, limit := range map[string]float64{
		counter.RSS: a.limits.hostLeak, counter.SlabUnreclaimable: a.limits.hostLeak,
		counter.SystemUnattributed: a.limits.hostLeak, counter.VmallocUsed: a.limits.hostLeak,
		counter.DeviceUsed: a.limits.deviceLeak,
	} {
		most = max(most, growth(a.first, a.checkpoint, name)/limit)
	}
	return most
}

// checkLeak lets a leak run for as long as it is harmless, since a cache that fills looks just the same
// until it is full. Only a matrix can ask for less patience.
func (a *attempt) checkLeak() *ending {
	if !a.pace.started {
		return nil
	}
	danger := a.danger()
	if danger >= max(1, a.looks.danger*1.05) {
		a.looks.danger = danger
		return a.stopIfLeaking()
	}
	if a.pace.now < max(a.looks.due, 1) {
		return nil
	}
	a.looks.due = a.pace.now + min(a.pace.now/4, 60)
	// What grows inside the first iteration may be given back at its end, and is for the runaway guard.
	if a.Cell.StopEarly && a.iterations > 0 || danger >= 1 {
		return a.stopIfLeaking()
	}
	// This look is only for show, so it keeps to recent rows, and costs the same however long the soak is.
	if !a.setup.Virtual { // nobody has time to watch a virtual clock
		a.looks.series = a.judgeRows(a.looks.taken+1, a.recorder.recent).Series
	}
	return nil
}

func (a *attempt) stopIfLeaking() *ending {
	a.looks.taken++
	look := a.judge(a.looks.taken)
	a.looks.series = look.Series
	// On a shared host the leak may be another soak's. It has to be stopped all the same.
	suspect := a.danger() >= 1 && slices.ContainsFunc(look.Series, func(s result.Series) bool {
		return s.Suspect && s.Shape == "ramp"
	})
	if look.Verdict != result.Leak && !suspect {
		return nil
	}
	return &ending{kind: result.Leaking, reason: look.Reason, look: &look}
}

// extend lengthens a soak that has run its length undecided, if the cell allows it and more would help.
func (a *attempt) extend() bool {
	limit := float64(a.Cell.ExtendTo)
	if a.pace.now >= limit || a.pace.virtual && a.iterations >= a.pace.maxIterations {
		return false
	}
	judged := a.judge(0)
	if judged.Verdict != result.Inconclusive || judged.NeedSeconds <= 0 {
		return false
	}
	// Growing by half at the least keeps the number of final judgements, and so of chances to err, small.
	a.pace.length = min(a.pace.now+max(judged.NeedSeconds, a.pace.now/2), limit)
	return true
}
