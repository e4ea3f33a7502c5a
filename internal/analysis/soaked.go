package analysis

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/gpusoak/gpusoak/internal/counter"
	"github.com/gpusoak/gpusoak/internal/judge"
	"github.com/gpusoak/gpusoak/internal/result"
	"github.com/gpusoak/gpusoak/internal/samples"
	"github.com/gpusoak/gpusoak/internal/slope"
	"github.com/gpusoak/gpusoak/internal/units"
)

// Samples judges what a soak recorded. Samples without a single checkpoint are of somebody's own program.
func Samples(t *samples.Table, o judge.Options) judge.Judgement {
	if len(t.Phase) > 0 && t.Seconds != nil && !slices.Contains(t.Phase, samples.Checkpoint) {
		return judgeSoaked(t, o)
	}
	return judge.Samples(t, o)
}

// programCounters are those that say something of a whole program, the most specific first. Its address
// space and the host's available memory move for too many innocent reasons.
var programCounters = []string{
	counter.DeviceProcess, counter.DeviceUsed, counter.Threads, counter.FDs, counter.RSSAnon, counter.RSS, counter.Mappings,
	counter.PinnedPages, counter.SlabUnreclaimable, counter.SystemUnattributed,
}

func judgeSoaked(t *samples.Table, o judge.Options) judge.Judgement {
	s := soaked{table: t, options: o}
	s.chooseAxis()
	for _, column := range t.Columns {
		if c, own := counter.OfProgram(column.Name); own {
			s.judge(c)
		}
	}
	for _, name := range programCounters {
		if c, _ := counter.Named(name); name != counter.DeviceUsed || s.find(counter.DeviceProcess) == nil {
			s.judge(c)
		}
	}
	s.assignBlame()
	return s.conclude()
}

type soaked struct {
	table   *samples.Table
	options judge.Options
	per     string
	rows    []int   // those that are judged
	pace    float64 // steps of the axis in a second
	series  []result.Series
}

// chooseAxis counts in iterations if the program reported them to near its end, and otherwise in seconds.
func (s *soaked) chooseAxis() {
	t := s.table
	for i := 1; i < len(t.Iteration); i++ {
		if t.Iteration[i] > t.Iteration[i-1] {
			s.rows = append(s.rows, i)
		}
	}
	if n := len(s.rows); n >= minSamples {
		first, last := s.rows[0], s.rows[n-1]
		if span := t.Seconds[last] - t.Seconds[first]; t.Seconds[t.Len()-1]-t.Seconds[last] < span/2 {
			s.per, s.pace = result.PerIteration, (t.Iteration[last]-t.Iteration[first])/span
			return
		}
	}
	s.per, s.pace, s.rows = result.PerSecond, 1, nil
	for i := range t.Len() {
		s.rows = append(s.rows, i)
	}
}

func (s *soaked) judge(c counter.Counter) {
	t, values := s.table, s.table.Column(c.Name)
	trace := Trace{Counter: c, Per: s.per}
	var seconds []float64
	for _, row := range s.rows {
		if values == nil || math.IsNaN(values[row]) {
			continue
		}
		x := t.Seconds[row]
		if s.per == result.PerIteration {
			x = t.Iteration[row]
		}
		trace.X, trace.Y, seconds = append(trace.X, x), append(trace.Y, values[row]), append(seconds, t.Seconds[row])
	}
	if len(seconds) == 0 {
		return
	}
	span := seconds[len(seconds)-1] - seconds[0]
	trace.Floor = max(trace.floor(slope.Median(trace.Y)), judge.Floor(c.Name, span))
	if _, own := counter.OfProgram(c.Name); own { // it is exact, and taken at the same point of every iteration
		trace.Floor = map[string]float64{counter.Bytes: 1 << 20, counter.Count: 8}[c.Unit]
	}
	judged := Program(trace).Series
	judged.SpanSeconds = &span
	hourly := result.SlopeOf(result.PerHour, slope.Interval{Value: judged.Slope.Value, Low: judged.Slope.Low, High: judged.Slope.High}.Times(s.pace*secondsPerHour))
	judged.PerHour = &hourly
	s.series = append(s.series, judged)
}

func (s *soaked) find(name string) *result.Series {
	if i := slices.IndexFunc(s.series, func(x result.Series) bool { return x.Name == name }); i >= 0 {
		return &s.series[i]
	}
	return nil
}

func (s *soaked) leaks(name string) bool {
	found := s.find(name)
	return found != nil && found.Verdict == result.Leak
}

// assignBlame doubts the counters that others move. A program cannot be made to rest, so growth in the
// host's counters is its own only where its own counters grow as well.
func (s *soaked) assignBlame() {
	doubt := func(x *result.Series, why string) {
		x.Verdict, x.Reason = result.Inconclusive, "grows by "+strings.TrimPrefix(x.Reason, "leaks ")+", but "+why
	}
	if s.leaks(counter.RSS) && s.find(counter.RSSAnon) != nil && !s.leaks(counter.RSSAnon) &&
		!s.leaks(counter.PinnedPages) && !s.leaks(counter.DeviceProcess) {
		doubt(s.find(counter.RSS), "that may be a mapped file that it is reading through")
	}
	neighbours := slices.ContainsFunc(s.table.Column(counter.Neighbours), func(n float64) bool { return n > 0 })
	if s.leaks(counter.DeviceUsed) && neighbours {
		doubt(s.find(counter.DeviceUsed), "other programs used the GPU too")
	}
	own := slices.ContainsFunc(s.series, func(x result.Series) bool { return x.Scope != counter.Host && x.Verdict == result.Leak })
	for i := range s.series {
		switch x := &s.series[i]; {
		case x.Scope == counter.Host && x.Verdict == result.Leak && !own:
			doubt(x, "that is the whole host's; a short version of the program under --repeat would show whose it is")
		case x.Scope == counter.Host && x.Verdict == result.Inconclusive:
			x.Verdict, x.Reason = result.Skipped, "moves with the rest of the host, and shows no steady growth"
		case x.Verdict == result.Leak || x.Verdict == result.Pass:
			s.applyBudget(x)
		}
	}
}

func (s *soaked) applyBudget(x *result.Series) {
	budget, set := s.options.Budgets[x.Name]
	if !set {
		return
	}
	measured := *x.PerHour
	if budget.Per == result.PerIteration {
		measured = x.Slope
	}
	switch {
	case measured.Per != budget.Per:
		x.Verdict, x.Reason = result.Inconclusive, "has a budget per iteration, but the program reported no iterations"
	case measured.High <= budget.Amount:
		x.Verdict, x.Reason = result.Pass, "stays within its budget"
	case x.Verdict == result.Pass || measured.Low <= budget.Amount:
		x.Verdict, x.Reason = result.Inconclusive, "may be over its budget; a longer run should decide"
	}
}

func (s *soaked) conclude() judge.Judgement {
	j := judge.Judgement{Verdict: result.Inconclusive, Series: append([]result.Series{}, s.series...)}
	if s.find(counter.RSS) == nil {
		j.Reason = "ended before it could be measured; --repeat suits a short program"
		return j
	}
	worst := slices.MaxFunc(s.series, func(a, b result.Series) int { return a.Verdict.Severity() - b.Verdict.Severity() })
	switch j.Verdict = worst.Verdict; j.Verdict {
	case result.Leak:
		j.Findings = []result.Finding{s.finding(worst)}
		j.Reason = j.Findings[0].Summary
	case result.Pass:
		for _, name := range slices.Sorted(maps.Keys(s.options.Budgets)) {
			if x := s.find(name); x == nil || x.Verdict != result.Pass {
				j.Verdict, j.Reason = result.Inconclusive, "is undecided: "+name+" has a budget, but cannot be judged for this program"
				return j
			}
		}
		var ruledOut []string
		for _, x := range []*result.Series{cmp.Or(s.find(counter.DeviceProcess), s.find(counter.DeviceUsed)), cmp.Or(s.find(counter.RSSAnon), s.find(counter.RSS))} {
			if x != nil && x.RuledOut != nil {
				c, _ := counter.Named(x.Name)
				ruledOut = append(ruledOut, units.Bytes(*x.RuledOut)+"/"+s.per+" of "+c.Noun)
			}
		}
		j.Reason = "shows no leak after start-up"
		if len(ruledOut) > 0 {
			j.Reason += " above " + strings.Join(ruledOut, " or ")
		}
	default:
		j.Reason = "is undecided: " + worst.Name + " " + worst.Reason
	}
	return j
}

// finding names the program's leak for its most specific counter.
func (s *soaked) finding(lead result.Series) result.Finding {
	f := result.Finding{Kind: result.KindLeak, Summary: lead.Reason, Counter: lead.Name, Slope: &lead.Slope, PerHour: lead.PerHour, Onset: lead.Onset}
	what := ""
	for _, x := range s.series {
		if x.Verdict != result.Leak {
			continue
		}
		if x.Name != lead.Name {
			f.Also = append(f.Also, x.Name)
		}
		c, _ := counter.Named(x.Name)
		room, known := s.options.Room[c.Resource]
		if left := units.Seconds(room / x.PerHour.Value * secondsPerHour); known && c.Unit != counter.Pages && left > 0 && (what == "" || left < f.RunsOutIn) {
			f.RunsOutIn, what = left, strings.ReplaceAll(string(c.Resource), "_", " ")
		}
	}
	if what != "" {
		f.Summary += "; it runs out of " + what + " in " + f.RunsOutIn.String() + " at this rate"
	}
	return f
}
