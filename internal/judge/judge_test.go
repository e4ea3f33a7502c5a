package judge_test

import (
	"encoding/json"
	"fmt"
	"math"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"
	"weak"

	"pgregory.net/rapid"

	"github.com/gpusoak/gpusoak/internal/cell"
	"github.com/gpusoak/gpusoak/internal/counter"
	"github.com/gpusoak/gpusoak/internal/judge"
	"github.com/gpusoak/gpusoak/internal/result"
	"github.com/gpusoak/gpusoak/internal/samples"
)

const (
	heap   = counter.HeapInUse
	slab   = counter.SlabUnreclaimable
	device = counter.DeviceProcess
)

func expect(t *testing.T, j judge.Judgement, verdict result.Verdict, words string) {
	t.Helper()
	if j.Verdict != verdict || !strings.Contains(j.Reason, words) {
		t.Errorf("got %s: %s\nwant %s: %s", j.Verdict, j.Reason, verdict, words)
	}
	if _, err := json.Marshal(j); err != nil {
		t.Error(err)
	}
}

func TestALeakReadsAsASentence(t *testing.T) {
	s := newSoak(1, 30).add(slab, perIteration(402)).add(counter.SystemAvailable, perIteration(-402))
	j := judge.Samples(s.Table, judge.Options{Room: map[counter.Resource]float64{counter.HostMemory: 120 << 30}})
	expect(t, j, result.Leak, "leaks 402 B/iteration of kernel memory (95%: 402 to 402; 32.")
	expect(t, j, result.Leak, " GiB/h); this host runs out in 3.7 h at this rate")
	if len(j.Findings) != 1 || !slices.Equal(j.Findings[0].Also, []string{counter.SystemAvailable}) {
		t.Errorf("findings: %+v", j.Findings)
	}
	if got := named(t, j, counter.SystemAvailable).Slope.Value; math.Round(got) != -402 {
		t.Errorf("available memory has a slope of %v", got)
	}
}

func TestLeaksThatBeginApartAreTwoFindings(t *testing.T) {
	s := newSoak(1, 4*hour).add(counter.FDs, perIteration(1e-6).inStairs(1))
	j := s.add(heap, func(at instant) float64 { return 100 * max(0, at.iteration-3*hour*copyRate) }).judged()
	if len(j.Findings) != 2 || j.Findings[1].Onset == nil || math.Abs(float64(j.Findings[1].Onset.Iteration)/(3*hour*copyRate)-1) > 0.01 {
		t.Fatalf("findings: %+v", j.Findings)
	}
	if warmUp := named(t, j, heap).WarmUp.Seconds; warmUp > 6*minute {
		t.Errorf("the warm-up took %v s", warmUp)
	}
}

// Jumps that come at random may by chance thin out, which leaves doubt but is no pass.
func TestRareJumpsThatKeepComingAreALeak(t *testing.T) {
	verdicts := map[result.Verdict]int{}
	for seed := range uint64(100) {
		s := newSoak(seed, 10)
		verdicts[s.add(device, s.rare(2*mib, 0.25)).judged().Verdict]++
	}
	if verdicts[result.Leak] < 90 || verdicts[result.Pass] > 0 {
		t.Errorf("40 jumps on average gave %v", verdicts)
	}
}

func TestAPassSaysWhatItRuledOut(t *testing.T) {
	j := newSoak(1, 10).judged()
	expect(t, j, result.Pass, "shows no leak above 1.2")
	missed := newSoak(1, 10).add(heap, perIteration(1.1**named(t, j, heap).RuledOut))
	expect(t, missed.judged(), result.Leak, "of heap")
}

// A running soak holds on to its latest judgement, so one that kept its samples would grow with the soak.
func TestAJudgementLetsGoOfItsSamples(t *testing.T) {
	s := newSoak(1, 10)
	j, column := s.judged(), weak.Make(&s.Column(heap)[0])
	runtime.GC()
	if column.Value() != nil {
		t.Error("the samples are still in memory")
	}
	expect(t, j, result.Pass, "shows no leak")
}

func TestBudgets(t *testing.T) {
	perPass := func(amount float64) cell.Budget { return cell.Budget{Amount: amount, Per: "iteration"} }
	noisy := newSoak(1, 60).add(heap, perIteration(100))
	for name, c := range map[string]struct {
		soak    *soak
		counter string
		budget  cell.Budget
		verdict result.Verdict
		words   string
	}{
		"under":           {newSoak(1, 60).add(heap, perIteration(100)), heap, perPass(120), result.Pass, "within its budget of 120 B/iteration"},
		"with its shadow": {newSoak(1, 60).add(heap, perIteration(100)).add(counter.RSS, perIteration(101)), heap, perPass(120), result.Pass, "within its budget"},
		"beside a leak":   {newSoak(1, 60).add(heap, perIteration(100)).add(counter.RSS, perIteration(900)), heap, perPass(120), result.Leak, "of resident memory"},
		"over":            {newSoak(1, 60).add(heap, perIteration(100)), heap, perPass(80), result.Leak, "leaks 100 B"},
		"under, hourly":   {newSoak(1, 60).add(heap, perIteration(100)), heap, cell.Budget{Amount: 9 << 30, Per: "hour"}, result.Pass, "9 GiB/hour"},
		"over, hourly":    {newSoak(1, 60).add(heap, perIteration(100)), heap, cell.Budget{Amount: 7 << 30, Per: "hour"}, result.Leak, "leaks 100 B"},
		"astride":         {noisy.add(heap, noisy.white(mib)), heap, perPass(100), result.Inconclusive, "may be growing by up to"},
		"under the floor": {newSoak(1, 60).add(heap, perIteration(0.1)), heap, perPass(0.01), result.Leak, "leaks 0.1 B"},
		"under one stair": {newSoak(1, 60).add(device, level), device, perPass(1), result.Inconclusive, "more of load"},
		"zero":            {newSoak(1, 60), heap, perPass(0), result.Pass, "above 0 B/iteration of heap"},
		"never read":      {newSoak(1, 60), device, perPass(1), result.Inconclusive, "device_process has a budget, but was not read"},
	} {
		t.Run(name, func(t *testing.T) {
			expect(t, judge.Samples(c.soak.Table, judge.Options{Budgets: map[string]cell.Budget{c.counter: c.budget}}), c.verdict, c.words)
		})
	}
}

func TestSpeed(t *testing.T) {
	paced := func(pace func(float64) float64) *soak { return pacedSoak(1, 600, 0, pace).add(heap, level) }
	slowing := func(load float64) float64 { return 1000 / (1 + load/300) }

	j := paced(slowing).judged()
	expect(t, j, result.Leak, "keeps slowing, from 8")
	if len(j.Findings) != 1 || j.Findings[0].Kind != result.KindSlowdown || j.Findings[0].Slope.High >= 0 {
		t.Errorf("findings: %+v", j.Findings)
	}
	j = paced(slowing).add(heap, perIteration(64)).judged()
	if expect(t, j, result.Leak, "; it also keeps slowing"); len(j.Findings) != 1 || j.Findings[0].Kind != result.KindLeak {
		t.Errorf("findings: %+v", j.Findings)
	}
	expect(t, judge.Samples(paced(slowing).Table, judge.Options{Shared: true}), result.Inconclusive, "a run alone")
	expect(t, paced(func(load float64) float64 { return 600 + 400*math.Exp(-load/100) }).judged(), result.Pass, "")
	expect(t, paced(func(load float64) float64 { return 1000 - 500*math.Floor(load/400) }).judged(), result.Pass, "")

	mean := named(t, newSoak(1, 15).judged(), judge.Speed).Mean
	if mean.Low < 0.99*copyRate || mean.High > 1.01*copyRate || mean.Low >= mean.High {
		t.Errorf("the mean rate without the rests is %+v", mean)
	}
}

func TestOddTablesNeverPassByAccident(t *testing.T) {
	blank := func(values []float64) {
		for i := range values {
			values[i] = math.NaN()
		}
	}
	for name, c := range map[string]struct {
		spoil func(*samples.Table)
		words string
	}{
		"empty":         {func(t *samples.Table) { *t = samples.Table{} }, "no samples"},
		"one row":       {func(t *samples.Table) { *t = *rows(t, 0, 1, 1) }, "needs 10"},
		"few rows":      {func(t *samples.Table) { *t = *rows(t, 0, 8, 1) }, "more of load"},
		"gauges only":   {func(t *samples.Table) { t.Columns = []samples.Column{{Name: counter.Power, Values: t.Seconds}} }, "no counter"},
		"nothing read":  {func(t *samples.Table) { blank(t.Column(heap)); blank(t.Column(slab)) }, "no counter"},
		"meter died":    {func(t *samples.Table) { blank(t.Column(heap)[t.Len()*9/10:]) }, "not read for part"},
		"meter paused":  {func(t *samples.Table) { blank(t.Column(heap)[t.Len()/2 : t.Len()-20]) }, "long gap"},
		"nothing moves": {func(t *samples.Table) { clear(t.Iteration); clear(t.Seconds) }, "neither"},
		"two attempts":  {func(t *samples.Table) { copy(t.Iteration[t.Len()/2:], t.Iteration) }, "several attempts"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSoak(1, 60)
			c.spoil(s.Table)
			expect(t, s.judged(), result.Inconclusive, c.words)
		})
	}
}

func TestAClockThatJumpsChangesNothing(t *testing.T) {
	for _, jump := range []float64{-hour, 30, 1e9, math.NaN()} {
		for perPass, verdict := range map[float64]result.Verdict{0: result.Pass, 240: result.Leak} {
			s := newSoak(1, 20).add(slab, perIteration(perPass))
			for i := s.Len() * 2 / 3; i < s.Len(); i++ {
				s.Seconds[i] += jump
			}
			j := s.judged()
			expect(t, j, verdict, "")
			if hourly := named(t, j, slab).PerHour.Value; math.Abs(hourly-perPass*copyRate*hour) > 0.1*hourly {
				t.Errorf("after a jump of %v s the slope is %v an hour", jump, hourly)
			}
		}
	}
}

func TestEitherAxisWillDo(t *testing.T) {
	s := newSoak(1, 20).add(heap, perSecond(mib))
	s.Phase, s.Iteration = nil, nil
	expect(t, s.judged(), result.Leak, "leaks 1 MiB/second of heap")
	s.Seconds = nil
	expect(t, s.judged(), result.Leak, "/sample of heap")
}

func TestSamplesInsideAnIterationAreNotJudged(t *testing.T) {
	s := newSoak(1, 20)
	for i := 1; i < s.Len(); i++ {
		if i%3 != 0 && s.Phase[i] == samples.Checkpoint {
			s.Phase[i], s.Column(heap)[i] = samples.Clock, float64(i)*mib
		}
	}
	j := s.judged()
	if expect(t, j, result.Pass, ""); named(t, j, heap).Samples != s.Len() {
		t.Errorf("the series is not described as recorded: %+v", named(t, j, heap))
	}
}

func TestAnyTableGivesValidJSON(t *testing.T) {
	odd := rapid.OneOf(rapid.Float64(), rapid.SampledFrom([]float64{0, -1, 1e18, math.NaN(), math.Inf(1), math.Inf(-1)}))
	rapid.Check(t, func(t *rapid.T) {
		s := newSoak(rapid.Uint64().Draw(t, "seed"), rapid.Float64Range(0.01, 8).Draw(t, "seconds"))
		s.add(slab, perIteration(rapid.Float64Range(0, 999).Draw(t, "leak")))
		for range rapid.IntRange(0, 6).Draw(t, "faults") {
			column := rapid.SampledFrom([][]float64{s.Seconds, s.Iteration, s.Column(heap), s.Column(slab)}).Draw(t, "column")
			from, v := rapid.IntRange(0, s.Len()-1).Draw(t, "from"), odd.Draw(t, "value")
			for i := range rapid.IntRange(1, s.Len()-from).Draw(t, "rows") {
				column[from+i] = v
			}
		}
		j := judge.Samples(s.Table, judge.Options{
			Shared: rapid.Bool().Draw(t, "shared"), Room: map[counter.Resource]float64{counter.HostMemory: odd.Draw(t, "room")},
			Budgets: map[string]cell.Budget{heap: {Amount: rapid.Float64Range(0, 9).Draw(t, "budget"), Per: "hour"}},
		})
		if text, err := json.Marshal(j); err != nil || j.Reason == "" || strings.Contains(string(text), "NaN") || strings.Contains(string(text), "Inf") {
			t.Fatalf("%v: %+v", err, j)
		}
	})
}

// BenchmarkSamples judges tables with every counter: some level, some noisy, some leaking, some in teeth.
func BenchmarkSamples(b *testing.B) {
	for _, n := range []int{1e5, 1e6} {
		s := newSoak(1, 0)
		s.Table, s.load = &samples.Table{}, nil
		for i, iteration := 0, 0.0; i < n; i++ {
			phase := samples.Rest
			if i%100 < 97 {
				phase, iteration = samples.Checkpoint, iteration+500
			}
			s.Seconds, s.Iteration, s.Phase = append(s.Seconds, float64(i)/50), append(s.Iteration, iteration), append(s.Phase, phase)
		}
		s.load = s.Seconds
		teeth := func(at instant) float64 { return math.Mod(at.iteration, 1e5) * kib }
		for i, c := range counter.Metered {
			s.add(c.Name, []signal{level, s.white(mib), perIteration(240), teeth}[i%4])
		}
		b.Run(fmt.Sprint(n, " rows"), func(b *testing.B) {
			before := cpuSeconds(b)
			for b.Loop() {
				s.judged()
			}
			b.ReportMetric((cpuSeconds(b)-before)/float64(b.N), "cpu-s/op")
		})
	}
}

func cpuSeconds(b *testing.B) float64 {
	var usage syscall.Rusage
	if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
		b.Fatal(err)
	}
	return float64(usage.Utime.Nano()+usage.Stime.Nano()) / 1e9
}
