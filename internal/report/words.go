package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/gpusoak/gpusoak/internal/cell"
	"github.com/gpusoak/gpusoak/internal/list"
	"github.com/gpusoak/gpusoak/internal/result"
	"github.com/gpusoak/gpusoak/internal/units"
)

// Simulated follows the word SIMULATED at the head of a report.
const Simulated = "no real GPU or driver is involved, and nothing here says anything about one."

// Headline is a run's reason, without the example that the list of its findings repeats.
func Headline(r *result.Report) string {
	reason := r.Reason
	if r.Verdict.IsFinding() && len(r.Defects) > 0 {
		reason, _, _ = strings.Cut(reason, ": ")
	}
	return reason
}

// saysItAll reports whether a run's reason is the one thing to be said of every cell and GPU, as when
// no host could soak.
func saysItAll(r *result.Report) bool {
	other := func(reason string) bool { return reason == "" || !strings.Contains(r.Reason, reason) }
	return r.Verdict == result.Error && r.Coverage.Tested == 0 && len(r.Defects) == 0 &&
		!slices.ContainsFunc(r.Cells, func(c result.Cell) bool { return other(c.Reason) }) &&
		!slices.ContainsFunc(slices.Concat(r.Coverage.Busy, r.Coverage.Missing), func(u result.Untested) bool { return other(u.Reason) })
}

// Took gives "took 4.2 h" or "cancelled after 5 min", or nothing if that is not known.
func Took(r *result.Report) string {
	if r.Started.IsZero() || r.Ended.Before(r.Started) {
		return ""
	}
	how := "took "
	if r.Cancelled {
		how = "cancelled after "
	}
	return how + units.SecondsOf(r.Ended.Sub(r.Started)).String()
}

// Coverage gives the line that a report leads with: "8 tested, 1 busy, 0 missing".
func Coverage(c result.Coverage) string {
	return fmt.Sprintf("%s tested, %s busy, %s missing", count(c.Tested), count(len(c.Busy)), count(len(c.Missing)))
}

// CoverageInFull adds the share that was required.
func CoverageInFull(c result.Coverage) string {
	if c.Required > 0 {
		return fmt.Sprintf("%s (min_coverage is %.6g%%)", Coverage(c), 100*c.Required)
	}
	return Coverage(c)
}

// Untested says why GPUs were not tested, once for each reason.
func Untested(gpus []result.Untested) []string {
	var sentences []string
	for _, same := range list.GroupBy(gpus, func(u result.Untested) string { return u.Reason }) {
		where := units.Some(distinct(same, func(u result.Untested) string { return u.Host }))
		if len(same) > 1 || same[0].GPUUUID != "" {
			where = units.Plural(len(same), "GPU") + " on " + where
		}
		sentences = append(sentences, where+": "+same[0].Reason)
	}
	return sentences
}

// Place says where a cell runs: "driver 580.178.04, CUDA 13.0, NVIDIA H200 on gpu-1".
func Place(c cell.Cell) string {
	text := fmt.Sprintf("driver %s, CUDA %s, %s", c.Driver, c.CUDA, c.GPU)
	if c.GPU == "*" {
		text = strings.TrimSuffix(text, "*") + "any GPU"
	}
	if c.Host != "" {
		text += " on " + c.Host
	}
	return text
}

// Findings orders a run's findings for reading: the new ones first, and the waived ones last.
func Findings(r *result.Report) []result.Defect {
	rank := func(d result.Defect) int {
		switch {
		case d.Waiver != nil:
			return 2
		case d.Status == result.New && !d.Planted:
			return 0
		}
		return 1
	}
	return slices.SortedStableFunc(slices.Values(r.Defects), func(a, b result.Defect) int { return rank(a) - rank(b) })
}

// Tags lists which of "new", "persisting", "waived" and "planted" a finding is.
func Tags(d result.Defect) []string {
	var tags []string
	if d.Status != "" {
		tags = append(tags, string(d.Status))
	}
	if d.Waiver != nil {
		tags = append(tags, "waived")
	}
	if d.Planted {
		tags = append(tags, "planted")
	}
	return tags
}

// tagged puts a finding's tags before its sentence, whose title may already say that it is planted.
func tagged(d result.Defect) string {
	d.Planted = d.Planted && !strings.Contains(d.Title, "planted")
	if tags := Tags(d); len(tags) > 0 {
		return "(" + strings.Join(tags, ", ") + ") " + d.Sentence
	}
	return d.Sentence
}

// NewCells is the set of the IDs of the cells that show a new finding.
func NewCells(r *result.Report) map[string]bool {
	fresh := map[string]bool{}
	for _, d := range r.Defects {
		for _, id := range d.Cells {
			fresh[id] = fresh[id] || d.Status == result.New
		}
	}
	return fresh
}

// Waived says why a finding does not count, and for how long.
func Waived(w *result.Waiver) string { return "Waived until " + w.Expires + ": " + w.Reason }

// WaiverNotes speaks of the waivers that need attention. One that was used shows at its finding.
func WaiverNotes(waivers []result.WaiverUse) []string {
	var sentences []string
	for _, w := range waivers {
		if w.Status != result.WaiverUsed {
			sentences = append(sentences, w.Sentence)
		}
	}
	return sentences
}

// Section gathers the cells of one verdict or status by their reasons, the commonest first.
type Section struct {
	Heading string // "Error (8 cells)"
	Excuses []Excuse
}

// Excuse is why some cells have no clean result, or will have none.
type Excuse struct {
	Sentence, Where string
	First           string // the ID of one of them
}

type excused struct {
	cell.Cell
	reason string
}

// Unexplained gives the reasons of the cells that neither passed nor have a finding to speak for them.
func Unexplained(cells []result.Cell) []Section {
	byVerdict := map[result.Verdict][]excused{}
	for _, c := range cells {
		if c.Verdict != result.Pass && (!c.Verdict.IsFinding() || len(c.Findings) == 0) {
			byVerdict[c.Verdict] = append(byVerdict[c.Verdict], excused{c.Cell, c.Reason})
		}
	}
	var sections []Section
	for _, v := range slices.Backward(result.Verdicts) {
		if len(byVerdict[v]) > 0 {
			sections = append(sections, newSection(strings.ToUpper(string(v[:1]))+string(v[1:]), byVerdict[v]))
		}
	}
	return sections
}

func newSection(name string, all []excused) Section {
	section := Section{Heading: name + " (" + units.Plural(len(all), "cell") + ")"}
	groups := list.GroupBy(all, func(e excused) string { return e.reason })
	slices.SortStableFunc(groups, func(a, b []excused) int { return len(b) - len(a) })
	for _, same := range groups {
		sentence := units.Some(distinct(same, func(e excused) string { return e.Title })) + ": " + same[0].reason
		section.Excuses = append(section.Excuses, Excuse{sentence, whereabouts(same), same[0].ID})
	}
	return section
}

func whereabouts(cells []excused) string {
	if len(cells) == 1 {
		return Place(cells[0].Cell)
	}
	where := units.Plural(len(cells), "cell") + " with driver " + units.Some(distinct(cells, func(e excused) string { return e.Driver })) +
		" and CUDA " + units.Some(distinct(cells, func(e excused) string { return e.CUDA }))
	if hosts := distinct(cells, func(e excused) string { return e.Host }); len(hosts) > 0 {
		where += " on " + units.Some(hosts)
	}
	return where
}
