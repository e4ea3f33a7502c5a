package review

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/gpusoak/gpusoak/internal/list"
	"github.com/gpusoak/gpusoak/internal/plan"
	"github.com/gpusoak/gpusoak/internal/result"
	"github.com/gpusoak/gpusoak/internal/units"
	"github.com/gpusoak/gpusoak/internal/waiver"
)

// Report gives every planned cell one result, whatever became of the run, and judges the whole.
func Report(p *plan.Plan, done map[string]result.Cell, cancelled bool, ended time.Time) result.Report {
	d := settle(p, done)
	waivers := d.waive(waiver.Open(p.Waivers, ended))
	report := result.Report{
		SchemaVersion: result.SchemaVersion, RunID: p.RunID, Name: p.Name, RerunOf: p.RerunOf, Simulated: p.Simulated,
		Cancelled: cancelled, Started: p.Started, Ended: ended, PartOf: p.PartOf, Waivers: waivers,
		Coverage: d.coverage(p), Defects: d.defects(), Cells: make([]result.Cell, len(d.cells)),
	}
	for i, r := range d.cells {
		report.Cells[i] = r.Cell
	}
	report.Verdict, report.Reason = d.judge(report)
	if cancelled {
		report.Verdict, report.Reason = report.Verdict.Worse(result.Inconclusive), "cancelled; "+report.Reason
	}
	report.Reason = strings.Join(strings.Fields(report.Reason), " ")
	return report
}

// waive marks the findings that are known issues, and the cells that have no others.
func (d *docket) waive(book *waiver.Book) []result.WaiverUse {
	for _, r := range d.cells {
		for _, f := range r.Findings {
			r.waivers = append(r.waivers, book.Cover(r.Cell, f))
		}
		r.Waived = r.Verdict.IsFinding() && len(r.waivers) > 0 && !slices.Contains(r.waivers, nil)
	}
	return book.Uses()
}

// judge gives the run the verdict of its worst cell that is neither excused nor waived, and says why.
func (d *docket) judge(report result.Report) (result.Verdict, string) {
	if !slices.ContainsFunc(d.cells, (*record).ran) {
		return result.Error, "nothing ran: " + whyNothingRan(d.cells)
	}
	counted := d.unexcused(report.Coverage)
	verdict := result.Pass
	for _, r := range counted {
		if !r.Waived {
			verdict = verdict.Worse(r.Verdict)
		}
	}
	worst := list.Where(withVerdict(counted, verdict), func(r *record) bool { return !r.Waived })
	tally := fmt.Sprintf("%s of %s", units.Count(int64(len(worst))), units.Plural(len(d.cells), "cell"))
	switch {
	case verdict != result.Pass:
		return verdict, fmt.Sprintf("%s in %s: %s", verdict, tally, example(worst[0], verdict, report.Defects))
	case d.coverageMatters() && report.Coverage.FallsShort():
		return result.Inconclusive, tally + " passed, but " + coverageText(report.Coverage)
	}
	reason := tally + " passed"
	if waived := len(list.Where(counted, func(r *record) bool { return r.Waived })); waived > 0 {
		reason += fmt.Sprintf(", %s waived", units.Count(int64(waived)))
	}
	if skipped := len(withVerdict(counted, result.Skipped)); skipped > 0 {
		reason += fmt.Sprintf(", %s skipped", units.Count(int64(skipped)))
	}
	if excused := len(d.cells) - len(counted); excused > 0 {
		reason += fmt.Sprintf(", %s excused as absent: %s", units.Count(int64(excused)), coverageText(report.Coverage))
	}
	return result.Pass, reason
}

// ran reports whether the cell says anything at all of its GPU.
func (r *record) ran() bool { return r.Iterations > 0 || r.Decided() }

// whyNothingRan prefers a cell that wanted a host to one that could never exist.
func whyNothingRan(cells []*record) string {
	if len(cells) == 0 {
		return "the plan has no cells"
	}
	rank := func(r *record) int {
		if r.Ending == "" {
			return r.Verdict.Severity()
		}
		return len(result.Verdicts) + r.Verdict.Severity()
	}
	return slices.MaxFunc(cells, func(a, b *record) int { return rank(a) - rank(b) }).Reason
}

// example is the leading finding with the verdict, or else the given cell's reason.
func example(r *record, verdict result.Verdict, defects []result.Defect) string {
	defects = list.Where(defects, func(d result.Defect) bool { return d.Waiver == nil })
	i := slices.IndexFunc(defects, func(d result.Defect) bool { return d.Verdict == verdict })
	if i < 0 || !verdict.IsFinding() {
		return r.Title + ": " + r.Reason
	}
	if len(defects) == 1 {
		return defects[i].Sentence
	}
	return fmt.Sprintf("%s (and %s)", defects[i].Sentence, units.Plural(len(defects)-1, "more finding"))
}
