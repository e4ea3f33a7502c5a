package review

import (
	"encoding/json"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gpusoak/gpusoak/internal/cell"
	"github.com/gpusoak/gpusoak/internal/counter"
	"github.com/gpusoak/gpusoak/internal/list"
	"github.com/gpusoak/gpusoak/internal/plan"
	"github.com/gpusoak/gpusoak/internal/result"
)

const (
	slab = counter.SlabUnreclaimable
	heap = counter.HeapInUse
)

// planOf has a ready cell for each ID, which reads workload@host.
func planOf(ids ...string) *plan.Plan {
	p := &plan.Plan{}
	for _, id := range ids {
		name, host, _ := strings.Cut(id, "@")
		p.Cells = append(p.Cells, plan.Cell{Status: plan.Ready, Cell: cell.Cell{
			ID: id, Title: name, Scenario: name, Driver: "900.6", CUDA: "13.0", GPU: "SIM-A", Host: host, GPUUUID: host + "/0", Duration: 3600,
		}})
	}
	return p
}

func ended(verdict result.Verdict, ending result.Ending, series ...result.Series) result.Cell {
	c := result.Cell{Verdict: verdict, Ending: ending, Reason: "it was " + string(ending), Measurements: result.Measurements{Series: series}}
	if len(series) > 0 {
		c.Iterations = 1000
	}
	return c
}

func growth(name string, verdict result.Verdict, slope float64) result.Series {
	return result.Series{Name: name, Verdict: verdict, Slope: result.Slope{Per: "iteration", Value: slope}, SpanSeconds: new(450.0)}
}

// clean passes, and could have missed a slope of ruledOut.
func clean(ruledOut float64) result.Cell {
	s := growth(slab, result.Pass, 0)
	s.RuledOut = &ruledOut
	return ended(result.Pass, result.Completed, s)
}

// suspect saw the slab grow by 100 an iteration in company.
func suspect(ending result.Ending, others ...result.Series) result.Cell {
	s := growth(slab, result.Inconclusive, 100)
	s.Suspect = true
	return ended(result.Inconclusive, ending, append(others, s)...)
}

func leak(name string) result.Cell {
	c := ended(result.Leak, result.Completed, growth(name, result.Leak, 402))
	c.Findings = []result.Finding{{Kind: result.KindLeak, Counter: name, Summary: "leaks 402 B/iteration of " + name + "; this host runs out in 3.7 h"}}
	return c
}

func fault(kind result.Kind) result.Cell {
	c := suspect(result.Faulted)
	c.Verdict, c.Findings = result.Fault, []result.Finding{{Kind: kind, Summary: "fails"}}
	return c
}

type script = map[string]result.Cell

// run plays a run to its end, as the workflow does, and returns the reruns that it took.
func run(t *testing.T, p *plan.Plan, soak func(cell.Cell) result.Cell) (result.Report, []cell.Cell) {
	t.Helper()
	var todo, reruns []cell.Cell
	for _, c := range p.Cells {
		if c.Status == plan.Ready {
			todo = append(todo, c.Cell)
		}
	}
	done := script{}
	for round := 0; len(todo) > 0; round++ {
		for _, c := range todo {
			if _, twice := done[c.ID]; twice || round > 4 {
				t.Fatalf("round %d asks for %s", round, c.ID)
			}
			got := soak(c)
			got.Cell, got.Attempts = c, append(slices.Clone(got.Attempts), result.Attempt{Number: 1, Host: c.Host, GPUUUID: c.GPUUUID, Ending: got.Ending})
			done[c.ID] = got
		}
		todo = FollowUps(p, done)
		reruns = append(reruns, todo...)
	}
	before, _ := json.Marshal(done)
	report := Report(p, done, false, time.Time{})
	if after, _ := json.Marshal(done); string(after) != string(before) {
		t.Error("Report changed the results that it was given")
	}
	return report, reruns
}

// play runs a script, all of which must be asked for, and nothing else.
func play(t *testing.T, p *plan.Plan, s script) (result.Report, []cell.Cell) {
	t.Helper()
	asked := 0
	report, reruns := run(t, p, func(c cell.Cell) result.Cell {
		if _, ok := s[c.ID]; !ok {
			t.Fatalf("%s was run", c.ID)
		}
		asked++
		return s[c.ID]
	})
	if asked != len(s) {
		t.Errorf("%d of the script's %d cells were run", asked, len(s))
	}
	return report, reruns
}

// planFor plans the script's cells that are no reruns.
func planFor(s script) *plan.Plan {
	return planOf(list.Where(slices.Sorted(maps.Keys(s)), func(id string) bool { return !strings.Contains(id, ".") })...)
}

func verdicts(report result.Report) string {
	var all []string
	for _, c := range report.Cells {
		all = append(all, string(c.Verdict))
	}
	return strings.Join(all, " ")
}

func TestReruns(t *testing.T) {
	whole, cut, rig := suspect(result.Completed), suspect(result.Leaking), ended(result.Error, result.RigFailed)
	late := suspect(result.Completed)
	late.Series[0].Onset = &result.Moment{Seconds: 3000}
	blip, blipOfLong := suspect(result.Completed), suspect(result.Completed)
	blip.Series[0].Shape, blipOfLong.Series[0].Shape, blipOfLong.Series[0].SpanSeconds = "unclear", "unclear", new(3600.0)
	slowing, steady := suspect(result.Completed), clean(500)
	slowing.Series[0].Name, steady.Series[0].Name = "speed", "speed"
	for name, tt := range map[string]struct {
		script script
		want   string // the verdicts, in the order of the IDs
	}{
		"a leak alone convicts":            {script{"x@a": cut, "x@a.alone": leak(slab)}, "leak"},
		"a fault alone is kept":            {script{"x@a": whole, "x@a.alone": fault(result.KindHang)}, "fault"},
		"a sharp pass alone clears":        {script{"x@a": whole, "x@a.alone": clean(10)}, "pass"},
		"a blunt pass alone does not":      {script{"x@a": whole, "x@a.alone": clean(500)}, "inconclusive"},
		"unless it repeats a mere blip":    {script{"x@a": blip, "x@a.alone": clean(500)}, "pass"},
		"at its full length":               {script{"x@a": blipOfLong, "x@a.alone": clean(500)}, "inconclusive"},
		"nor one that ends before onset":   {script{"x@a": late, "x@a.alone": clean(10)}, "inconclusive"},
		"nor a run that failed":            {script{"x@a": whole, "x@a.alone": rig}, "inconclusive"},
		"a convicted neighbour clears":     {script{"x@a": whole, "x@a.alone": clean(500), "y@a": whole, "y@a.alone": leak(slab)}, "pass leak"},
		"but not from another host":        {script{"x@a": whole, "x@a.alone": clean(500), "y@b": whole, "y@b.alone": leak(slab)}, "inconclusive leak"},
		"nor by a leak of another sort":    {script{"x@a": whole, "x@a.alone": clean(500), "y@a": leak(heap)}, "inconclusive leak"},
		"nor of a slowdown":                {script{"x@a": slowing, "x@a.alone": steady, "y@a": leak(slab)}, "inconclusive leak"},
		"nor without a pass alone":         {script{"x@a": whole, "x@a.alone": rig, "y@a": whole, "y@a.alone": leak(slab)}, "inconclusive leak"},
		"a replica's leak convicts":        {script{"x@a": whole, "x@a.alone": rig, "x@b": whole, "x@b.alone": leak(slab)}, "leak leak"},
		"unless it is cleared by its own":  {script{"x@a": whole, "x@a.alone": clean(10), "x@b": whole, "x@b.alone": leak(slab)}, "pass leak"},
		"cleared but otherwise undecided":  {script{"x@a": suspect(result.Completed, growth(heap, result.Inconclusive, 1)), "x@a.alone": clean(10)}, "inconclusive"},
		"cleared but stopped":              {script{"x@a": suspect(result.Stopped), "x@a.alone": clean(10)}, "inconclusive"},
		"cut short runs in full":           {script{"x@a": cut, "x@a.alone": clean(10), "x@a.full": clean(1)}, "pass"},
		"and alone if suspect again":       {script{"x@a": cut, "x@a.alone": clean(10), "x@a.full": cut, "x@a.full-alone": leak(slab)}, "leak"},
		"cut short is no pass without":     {script{"x@a": cut, "x@a.alone": clean(10), "x@a.full": rig}, "inconclusive"},
		"a lone leak is confirmed":         {script{"x@a": leak(heap), "x@a.confirm": leak(heap), "x@b": clean(1)}, "leak pass"},
		"or is not, and is no pass":        {script{"x@a": leak(heap), "x@a.confirm": clean(1), "x@b": clean(1)}, "inconclusive pass"},
		"or stands if it cannot be rerun":  {script{"x@a": leak(heap), "x@a.confirm": rig, "x@b": clean(1)}, "leak pass"},
		"two leaks need no rerun":          {script{"x@a": leak(heap), "x@b": leak(heap), "x@c": clean(1)}, "leak leak pass"},
		"nor does a leak without replicas": {script{"x@a": leak(heap), "y@a": clean(1)}, "leak pass"},
		"a fault is never rerun":           {script{"x@a": fault(result.KindCrash), "x@b": clean(1)}, "fault pass"},
	} {
		t.Run(name, func(t *testing.T) {
			report, _ := play(t, planFor(tt.script), tt.script)
			if got := verdicts(report); got != tt.want {
				t.Errorf("got %s, want %s", got, tt.want)
			}
		})
	}
}

func TestAloneRunsAreFewAndBrief(t *testing.T) {
	p := planOf("x@a", "x@b", "x@c", "x@d", "x@e")
	report, reruns := run(t, p, func(c cell.Cell) result.Cell {
		if c.Alone {
			return leak(slab)
		}
		return suspect(result.Completed)
	})
	if len(reruns) != 3 || reruns[0].Duration != 450 || verdicts(report) != "leak leak leak leak leak" {
		t.Fatalf("%s after %+v", verdicts(report), reruns)
	}
	for _, c := range report.Cells {
		ownRun := len(c.Attempts) == 2 && c.Attempts[1].Number == 2 && c.Attempts[1].Purpose != ""
		if s := c.Series[0]; s.Suspect || s.Verdict != result.Leak || (s.Slope.Value == 402) != ownRun || c.Alone {
			t.Errorf("%s: series %+v, attempts %+v", c.ID, s, c.Attempts)
		}
	}
}

func TestNeighbourClearsOnlyIfItWasThere(t *testing.T) {
	during := func(c result.Cell, from, to int64) result.Cell {
		c.Attempts = []result.Attempt{{Host: "a", Started: time.Unix(from, 0), Ended: time.Unix(to, 0)}}
		return c
	}
	p := planOf("x@a", "y@a")
	for began, want := range map[int64]string{15: "pass leak", 25: "inconclusive leak"} {
		x, y := during(suspect(result.Completed), 10, 20), during(leak(slab), began, 30)
		x.Cell, y.Cell = p.Cells[0].Cell, p.Cells[1].Cell
		if got := verdicts(Report(p, script{"x@a": x, "y@a": y, "x@a.alone": clean(500)}, false, time.Time{})); got != want {
			t.Errorf("a culprit from second %d: got %s, want %s", began, got, want)
		}
	}
}

func TestClearedCellStillNeedsItsBudgetsRead(t *testing.T) {
	p := planOf("x@a")
	p.Cells[0].Budgets = map[string]cell.Budget{heap: {Amount: 1, Per: "hour"}}
	report, _ := play(t, p, script{"x@a": suspect(result.Completed), "x@a.alone": clean(10)})
	if report.Verdict != result.Inconclusive || !strings.Contains(report.Reason, "was not read") {
		t.Errorf("%s: %s", report.Verdict, report.Reason)
	}
}

func TestConfirmation(t *testing.T) {
	s := script{"x@a": leak(slab), "x@a.confirm": clean(1), "x@b": clean(1)}
	p := planFor(s)
	report, reruns := play(t, p, s)
	if c := reruns[0]; !c.Pinned || !c.Alone || c.GPUUUID != "a/0" || len(report.Defects) > 0 || !strings.Contains(report.Reason, "did not reproduce") {
		t.Errorf("rerun %+v gave %+v", c, report)
	}
	for i := range p.Cells {
		p.Cells[i].Plant = &cell.Plant{Kind: "kernel", Amount: 1}
	}
	delete(s, "x@a.confirm")
	if report, _ = play(t, p, s); !report.Defects[0].Planted {
		t.Errorf("the plant is not marked: %+v", report.Defects)
	}
}

func TestAnyResultsSettle(t *testing.T) {
	outcomes := []result.Cell{
		clean(10), clean(500), suspect(result.Completed), suspect(result.Leaking), suspect(result.Leaking), leak(slab), leak(heap),
		fault(result.KindCrash), ended(result.Error, result.Absent), ended(result.Inconclusive, result.Yielded),
	}
	for seed := range uint64(1000) {
		random, ran := rand.New(rand.NewPCG(seed, 0)), script{}
		report, _ := run(t, planOf("x@a", "x@b", "x@c", "x@d", "y@a", "y@b"), func(c cell.Cell) result.Cell {
			ran[c.ID] = outcomes[random.IntN(len(outcomes))]
			return ran[c.ID]
		})
		for _, c := range report.Cells {
			var own []result.Cell
			for _, suffix := range []string{"", alone.suffix, full.suffix, fullAlone.suffix, confirm.suffix} {
				if got, ok := ran[c.ID+suffix]; ok {
					own = append(own, got)
				}
			}
			had := func(v result.Verdict) bool {
				return slices.ContainsFunc(own, func(c result.Cell) bool { return c.Verdict == v })
			}
			switch {
			case len(c.Attempts) != len(own), had(result.Fault) != (c.Verdict == result.Fault), c.Verdict.IsFinding() != (len(c.Findings) > 0),
				c.Verdict == result.Pass && (had(result.Leak) || c.Ending != result.Completed):
				t.Fatalf("seed %d: %+v\nbecame %+v", seed, own, c)
			}
		}
	}
}
