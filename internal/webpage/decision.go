package webpage

import (
	"cmp"
	"context"
	"fmt"
	"html/template"
	"io"
	"slices"
	"strings"

	"github.com/gpusoak/gpusoak/internal/archive"
	"github.com/gpusoak/gpusoak/internal/judge"
	"github.com/gpusoak/gpusoak/internal/report"
	"github.com/gpusoak/gpusoak/internal/result"
	"github.com/gpusoak/gpusoak/internal/store"
	"github.com/gpusoak/gpusoak/internal/units"
)

type decisionView struct {
	*result.Decision
	Lead        lead
	Deck        deck
	Root        string
	Rule        string
	WaiverNotes []string
}

// side is one driver's run, with its cells by ID. It has none if its report cannot be read.
type side struct {
	result.Side
	run   archive.Run
	cells map[string]*result.Cell
}

func readSide(ctx context.Context, s store.Store, of result.Side) side {
	read := side{of, archive.Run{Store: s, ID: of.RunID}, map[string]*result.Cell{}}
	if r, err := read.run.Report(ctx); err == nil {
		for i := range r.Cells {
			read.cells[r.Cells[i].ID] = &r.Cells[i]
		}
	}
	return read
}

// Decision writes the page of a qualification, on which each pair's charts overlay its two drivers.
func Decision(ctx context.Context, w io.Writer, s store.Store, d *result.Decision, o Options) error {
	baseline := readSide(ctx, s, d.Baseline)
	candidate := side{d.Candidate, baseline.run, baseline.cells}
	if d.Candidate.RunID != d.Baseline.RunID {
		candidate = readSide(ctx, s, d.Candidate)
	}
	all := catalog{Noun: "pair"}
	for _, outcome := range result.Outcomes {
		all.Verdicts = append(all.Verdicts, string(outcome))
	}
	var cards []*card
	for i := range d.Pairs {
		p := &pairView{Pair: &d.Pairs[i], Root: o.root(), baseline: baseline, candidate: candidate}
		all.Entries = append(all.Entries, p.entry(i))
		if p.card != nil {
			cards = append(cards, p.card)
		}
	}
	packed, err := all.pack(ctx, o)
	if err != nil {
		return err
	}
	view := decisionView{
		Decision: d, Lead: lead{capitalised(strings.Replace(string(d.Decision), "no-", "No-", 1)), d.Decision.Verdict(), d.Reason},
		Deck: newDeck(cards), Root: o.root(), Rule: rule(d.Policy), WaiverNotes: report.WaiverNotes(d.Waivers),
	}
	title := fmt.Sprintf("%s: driver %s against %s", view.Lead.Word, d.Candidate.Driver, d.Baseline.Driver)
	return frame{Title: title, Subject: d.ID, Simulated: d.Simulated, Root: o.root(), Packed: packed}.write(w, "decision", view)
}

func rule(p result.Rollout) string {
	parts := []string{units.Plural(p.MinReplicas, "replica") + " a side", "at most " + units.Number(100*p.MaxSlowdown) + "% slower"}
	if p.MinDuration > 0 {
		parts = append(parts, "soaks of "+p.MinDuration.String())
	}
	if len(p.GPUs) > 0 {
		parts = append(parts, "results on "+strings.Join(p.GPUs, ", "))
	}
	return strings.Join(parts, "; ")
}

// pairView is what a pair opens to.
type pairView struct {
	*result.Pair
	Root    string
	Pace    string
	Gallery gallery
	Sides   []sideView

	baseline, candidate side
	card                *card
}

type sideView struct {
	Role string
	result.Side
	Cells   []*result.Cell
	Charted *result.Cell
	Facts   []report.Note
}

func (p *pairView) entry(n int) entry {
	e := entry{ID: fmt.Sprint("pair-", n+1), Workload: p.Title, Driver: p.baseline.Driver + " → " + p.candidate.Driver,
		CUDA: p.CUDA, GPU: p.GPU, Verdict: string(p.Outcome), Reason: brief(p.Reason), detail: p.detail}
	if ids := slices.Concat(p.CandidateCells, p.BaselineCells); len(ids) > 0 {
		e.ID = ids[0]
	}
	if c := p.typical(p.candidate, p.CandidateCells, ""); c != nil {
		e.Host = c.Host
	}
	if p.Outcome == result.Unchanged && len(p.Findings)+len(p.Outliers) == 0 {
		return e
	}
	p.card = &card{Word: e.Verdict, Title: p.Title, Rest: fmt.Sprintf(" with CUDA %s on %s: %s", p.CUDA, p.GPU, p.Reason), Link: cellLink(e.ID)}
	if i := slices.IndexFunc(p.Findings, func(c result.Change) bool { return c.Waiver != nil }); i >= 0 {
		e.Tags = []string{"waived"}
		p.card.Tags, p.card.Waiver = e.Tags, p.Findings[i].Waiver
	}
	return e
}

// typical picks the replica to chart: the worst that is no outlier, and of those the one on a given GPU.
func (p *pairView) typical(s side, ids []string, uuid string) *result.Cell {
	score := func(c *result.Cell) (n int) {
		if slices.ContainsFunc(p.Outliers, func(o result.Outlier) bool { return o.Cell == c.ID && o.Driver == s.Driver }) {
			return -1
		}
		if c.GPUUUID == uuid {
			n++
		}
		if len(c.Series) > 0 {
			n += 2 * (1 + c.Verdict.Severity())
		}
		return n
	}
	if cells := s.find(ids); len(cells) > 0 {
		return slices.MaxFunc(cells, func(a, b *result.Cell) int { return score(a) - score(b) })
	}
	return nil
}

func (s side) find(ids []string) (cells []*result.Cell) {
	for _, id := range ids {
		if c := s.cells[id]; c != nil {
			cells = append(cells, c)
		}
	}
	return cells
}

func (p *pairView) detail(ctx context.Context, brush painter) (template.HTML, error) {
	view := *p // so that the charts are not kept
	none := &result.Cell{}
	after := cmp.Or(p.typical(p.candidate, p.CandidateCells, ""), none)
	before := cmp.Or(p.typical(p.baseline, p.BaselineCells, after.GPUUUID), none)
	subject, baseline := record(ctx, p.candidate.run, after), record(ctx, p.baseline.run, before)
	large := slices.Concat(leading(after), leading(before))
	if s := p.Speed; s != nil {
		view.Pace = fmt.Sprintf("%s → %s iterations/s, a change of %+.1f%% (%+.1f%% to %+.1f%%)", units.Number(s.Baseline), units.Number(s.Candidate), 100*s.Change, 100*s.Low, 100*s.High)
		if s.Outcome != result.Unchanged {
			large = append(large, judge.Speed)
		}
	}
	view.Gallery = brush.gallery(subject, &baseline, large)
	view.Gallery.Problem = cmp.Or(subject.problem, baseline.problem)
	if p.card != nil {
		p.card.Glimpse = brush.glimpse(subject, &baseline, cmp.Or(large...))
	}
	view.Sides = []sideView{
		{"Baseline", p.baseline.Side, p.baseline.find(p.BaselineCells), before, facts(before)},
		{"Candidate", p.candidate.Side, p.candidate.find(p.CandidateCells), after, facts(after)},
	}
	return render("pair", view)
}
