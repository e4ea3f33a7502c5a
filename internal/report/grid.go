package report

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/gpusoak/gpusoak/internal/result"
	"github.com/gpusoak/gpusoak/internal/units"
	"github.com/gpusoak/gpusoak/internal/version"
)

// A larger grid shows its worst platforms and workloads.
const mostPlatforms, mostWorkloads = 40, 24

// platform is what a workload runs on.
type platform struct{ driver, cuda, gpu string }

func (a platform) compare(b platform) int {
	return cmp.Or(version.Compare(a.driver, b.driver), version.Compare(a.cuda, b.cuda), strings.Compare(a.gpu, b.gpu))
}

// tally counts cells by verdict.
type tally map[result.Verdict]int

func tallyOf(cells []result.Cell) tally {
	t := tally{}
	for _, c := range cells {
		t[c.Verdict]++
	}
	return t
}

func (t tally) worst() result.Verdict {
	worst := result.Skipped
	for v := range t {
		worst = worst.Worse(v)
	}
	return worst
}

// String gives the counts, worst first: "1 leak, 4 pass".
func (t tally) String() string {
	var parts []string
	for _, v := range slices.Backward(result.Verdicts) {
		if t[v] > 0 {
			parts = append(parts, count(t[v])+" "+string(v))
		}
	}
	return strings.Join(parts, ", ")
}

// entry folds replicas: the worst verdict, and how many of them have it.
func (t tally) entry() span {
	total := 0
	for _, n := range t {
		total += n
	}
	s := verdictSpan(t.worst())
	switch {
	case total == 0:
		return span{"-", faint}
	case total > 1:
		s.text += " " + count(t[t.worst()]) + "/" + count(total)
	}
	return s
}

type square struct {
	platform
	workload string
}

func add[K comparable](tallies map[K]tally, key K, v result.Verdict) {
	if tallies[key] == nil {
		tallies[key] = tally{}
	}
	tallies[key][v]++
}

// grid is the matrix of a run: workloads against platforms, whose names are short enough to head columns.
type grid struct {
	workloads []string
	platforms []platform
	squares   map[square]tally
	hidden    []string // what was left out, in sentences
}

func newGrid(cells []result.Cell) grid {
	g := grid{squares: map[square]tally{}}
	byPlatform, byWorkload := map[platform]tally{}, map[string]tally{}
	for _, c := range cells {
		at := platform{c.Driver, c.CUDA, c.GPU}
		add(g.squares, square{at, c.Title}, c.Verdict)
		add(byPlatform, at, c.Verdict)
		add(byWorkload, c.Title, c.Verdict)
	}
	platforms, hiddenPlatforms := worstOf(slices.SortedFunc(maps.Keys(byPlatform), platform.compare), byPlatform, mostPlatforms, "platform")
	workloads, hiddenWorkloads := worstOf(distinct(cells, func(c result.Cell) string { return c.Title }), byWorkload, mostWorkloads, "workload")
	g.platforms, g.workloads, g.hidden = platforms, workloads, slices.Concat(hiddenPlatforms, hiddenWorkloads)
	return g
}

// worstOf keeps the order of keys, and says what it left out.
func worstOf[K comparable](keys []K, tallies map[K]tally, most int, noun string) ([]K, []string) {
	if len(keys) <= most {
		return keys, nil
	}
	rank := func(key K) int { return tallies[key].worst().Severity() }
	ranked := slices.SortedStableFunc(slices.Values(keys), func(a, b K) int { return rank(b) - rank(a) })
	note := fmt.Sprintf("Not shown: %s, at worst %s.", units.Plural(len(keys)-most, "more "+noun), tallies[ranked[most]].worst())
	return slices.DeleteFunc(keys, func(key K) bool { return !slices.Contains(ranked[:most], key) }), []string{note}
}

// grid fits the platforms into as few tables of the page's width as it can.
func (p *page) grid(cells []result.Cell) {
	g := newGrid(cells)
	for rest := g.platforms; len(rest) > 0; {
		n := 1
		for n < len(rest) && g.table(rest[:n+1]).width() <= p.Width {
			n++
		}
		p.gap()
		p.table(g.table(rest[:n]))
		rest = rest[n:]
	}
	for _, note := range g.hidden {
		p.say(0, note)
	}
}

func (g grid) table(platforms []platform) table {
	t := table{header("driver"), header("CUDA"), header("GPU")}
	for _, at := range platforms {
		for i, name := range []string{at.driver, at.cuda, shortGPU(at.gpu)} {
			t[i] = append(t[i], span{name, bold})
		}
	}
	for _, title := range g.workloads {
		row := toned(plain, title)
		for _, at := range platforms {
			row = append(row, g.squares[square{at, title}].entry())
		}
		t = append(t, row)
	}
	return t
}

func shortGPU(name string) string { return strings.TrimPrefix(name, "NVIDIA ") }
