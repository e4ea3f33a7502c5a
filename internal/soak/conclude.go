package soak

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/gpusoak/gpusoak/internal/counter"
	"github.com/gpusoak/gpusoak/internal/judge"
	"github.com/gpusoak/gpusoak/internal/result"
	"github.com/gpusoak/gpusoak/internal/spool"
	"github.com/gpusoak/gpusoak/internal/units"
)

// conclude weighs how the attempt ended together with what its samples show.
func (a *attempt) conclude(end *ending) result.Soak {
	judged := a.finalJudgement(end)
	m := a.measured
	m.Series, m.Findings = append([]result.Series{}, judged.Series...), judged.Findings
	if a.env != nil {
		m.Environment = a.env.finish(a.spool)
	}
	if a.process != nil {
		m.Health, m.Absent = a.health.report(), a.absent(judged.Series)
		end = a.blameHardware(end, &m)
	}
	if end.fault != nil {
		if end.fault.Kind == result.KindRunaway {
			m.Findings = nil // the growth in the samples is the runaway itself
		}
		m.Findings = append([]result.Finding{*end.fault}, m.Findings...)
	}

	record := result.Attempt{
		Number: a.Attempt, Host: a.Cell.Host, GPUUUID: a.Cell.GPUUUID, Ending: end.kind, Iterations: a.iterations,
		Started: a.began.UTC(), Ended: time.Now().UTC(), Shared: a.shared,
		Seconds: units.Seconds(a.pace.now), Rested: units.Seconds(a.pace.rested),
	}
	record.Verdict, record.Reason = a.verdict(end, judged)
	if a.guest != nil {
		record.Verdict, record.Reason = a.withCaveats(record.Verdict, record.Reason, judged.Series)
	}
	return result.Soak{
		SchemaVersion: result.SchemaVersion,
		Simulated:     a.Settings.Simulated,
		Cell: result.Cell{
			Cell: a.Cell, Verdict: record.Verdict, Reason: record.Reason, Ending: end.kind, Iterations: a.iterations,
			Measurements: m, Replay: a.replay(), Attempts: []result.Attempt{record},
		},
	}
}

func (a *attempt) finalJudgement(end *ending) judge.Judgement {
	switch {
	case end.look != nil:
		return *end.look
	case !a.pace.started:
		return judge.Judgement{}
	case end.kind == result.Completed || end.kind == result.PlantCap:
		return a.judge(0)
	default: // cut short, so it is one more look
		return a.judge(a.looks.taken + 1)
	}
}

// Only an attempt that ran its full length can pass.
func (a *attempt) verdict(end *ending, judged judge.Judgement) (result.Verdict, string) {
	switch {
	case end.kind == result.Faulted:
		return result.Fault, end.reason
	case end.kind == result.Completed, end.kind == result.Leaking, judged.Verdict == result.Leak:
		return judged.Verdict, judged.Reason
	case end.kind != result.Stopped && end.kind != result.Yielded && end.kind != result.PlantCap:
		return result.Error, end.reason
	case !a.pace.started:
		return result.Inconclusive, "never began: " + end.reason
	default:
		return result.Inconclusive, fmt.Sprintf("was cut short after %s: %s", units.Seconds(a.pace.now), end.reason)
	}
}

// blameHardware puts a sick GPU in place of the findings that it explains.
func (a *attempt) blameHardware(end *ending, m *result.Measurements) *ending {
	if sick := sickness(m.Health); sick != nil {
		if end.fault != nil && end.fault.Kind != result.KindXid {
			sick.Summary += "; the load " + end.fault.Summary
		}
		m.Findings, m.Unfit = nil, sick.Summary
		return a.fault(*sick)
	}
	for i, f := range m.Findings {
		if f.Kind == result.KindSlowdown && a.health.throttled&sickThrottles != 0 {
			m.Findings[i].Kind = result.KindHardware
			m.Findings[i].Summary += ", on a GPU that was throttled for heat or power"
		}
	}
	return end
}

func (a *attempt) absent(series []result.Series) map[string]string {
	absent := map[string]string{}
	maps.Copy(absent, a.room.Absent)
	for _, c := range counter.All {
		why, missed := a.checkpoint.Absent[c.Name]
		if missed && !slices.ContainsFunc(series, func(s result.Series) bool { return s.Name == c.Name }) {
			absent[c.Name] = why
		}
	}
	return absent
}

// Salvage concludes an attempt whose soak has gone without a result, from the samples that it left.
func Salvage(dir spool.Dir, spec Spec, kind result.Ending, reason string) result.Soak {
	// Nobody recorded whether it had the host to itself.
	a := &attempt{Spec: spec, spool: dir, shared: true}
	if table, err := readSamples(dir); err == nil && table.Len() > 0 {
		a.pace.started, a.pace.now = true, table.Seconds[table.Len()-1]
		a.iterations = int64(table.Iteration[table.Len()-1])
	}
	if env := (&environment{}); dir.Read(spool.Environment, &env.Environment) == nil {
		a.env = env
	}
	// Its looks went uncounted too, so this one is held to the standard of a long soak's last.
	a.looks.taken = 1000
	return a.conclude(&ending{kind: kind, reason: reason})
}
