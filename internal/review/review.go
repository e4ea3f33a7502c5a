// Package review decides what a run does after a round of cells, and writes its report. Both are
// pure functions of the plan and the results so far, so they agree with each other and a workflow
// can call them again after any restart.
package review

import (
	"cmp"
	"slices"

	"github.com/gpusoak/gpusoak/internal/cell"
	"github.com/gpusoak/gpusoak/internal/list"
	"github.com/gpusoak/gpusoak/internal/matrix"
	"github.com/gpusoak/gpusoak/internal/plan"
	"github.com/gpusoak/gpusoak/internal/result"
)

// FollowUps lists the reruns that the results call for and that done lacks. Call it after each
// round, with the reruns' results in done under their own IDs, until it returns nothing.
func FollowUps(p *plan.Plan, done map[string]result.Cell) []cell.Cell {
	return settle(p, done).wanted
}

// rerun is a reason to run a cell again. A cell is rerun at most once for each.
type rerun struct{ suffix, purpose string }

var (
	alone     = rerun{".alone", "alone on the host, to see whether it causes the growth"}
	full      = rerun{".full", "at full length, after growth that was not its own cut it short"}
	fullAlone = rerun{".full-alone", "at full length and alone on the host, after a host-wide counter grew again"}
	confirm   = rerun{".confirm", "to confirm a leak that its replicas do not show"}
)

// docket is a run under review.
type docket struct {
	done   map[string]result.Cell
	cells  []*record   // in the plan's order
	groups [][]*record // the same, by combination
	wanted []cell.Cell
}

// record is one planned cell's result, as reruns amend it.
type record struct {
	result.Cell
	ranAlone bool             // a run alone has backed its verdict, so it has been seen twice
	waivers  []*result.Waiver // for each of its findings
	waiting  bool             // for a rerun, which may yet change its verdict
}

// settle takes each cell as far as the results in done allow.
func settle(p *plan.Plan, done map[string]result.Cell) *docket {
	d := &docket{done: done}
	for _, planned := range p.Cells {
		d.cells = append(d.cells, &record{Cell: outcome(planned, done, p.NoHost)})
	}
	d.groups = list.GroupBy(d.cells, func(r *record) string { return r.Combination() })
	d.assignBlame()
	for _, replicas := range d.groups {
		d.confirmLoneLeak(replicas)
	}
	return d
}

// outcome is the cell's own result, or what stands for it if it has none. It is safe to change.
func outcome(planned plan.Cell, done map[string]result.Cell, noHost matrix.NoHost) result.Cell {
	c, ok := done[planned.ID]
	if !ok {
		c = result.Cell{Cell: planned.Cell, Verdict: result.Inconclusive, Reason: cmp.Or(planned.Reason, "it never started")}
		switch planned.Status {
		case plan.Skipped:
			c.Verdict = result.Skipped
		case plan.NoHost:
			c.Verdict, c.Ending = result.Error, result.Absent
		}
	}
	if noHost == matrix.NoHostSkip && c.Ending == result.Absent && !c.Verdict.IsFinding() {
		c.Verdict = result.Skipped
	}
	c.Attempts = slices.Clone(c.Attempts)
	c.Measurements = detached(c.Measurements)
	return c
}

// detached copies what a review changes. Series is never nil, so that in JSON it is a list.
func detached(m result.Measurements) result.Measurements {
	m.Series, m.Findings = append([]result.Series{}, m.Series...), slices.Clone(m.Findings)
	return m
}

// again returns the result of running c on r's behalf, and adds its attempts to r's. If it has not
// run yet, it is asked for.
func (d *docket) again(r *record, why rerun, c cell.Cell) (result.Cell, bool) {
	c.ID = r.ID + why.suffix
	got, ok := d.done[c.ID]
	if !ok {
		d.wanted, r.waiting = append(d.wanted, c), true
	}
	for _, a := range got.Attempts {
		a.Number, a.Purpose = len(r.Attempts)+1, why.purpose
		r.Attempts = append(r.Attempts, a)
	}
	return got, ok
}

// adopt lets a rerun decide the cell. The cell keeps its name and settings, and all its attempts.
func (r *record) adopt(got result.Cell) {
	r.Host, r.GPUUUID = got.Host, got.GPUUUID
	got.Cell, got.Attempts, got.Measurements = r.Cell.Cell, r.Attempts, detached(got.Measurements)
	r.Cell = got
}

// confirmLoneLeak reruns, on the same GPU, a leak that only one of the replicas shows while another
// passes. A leak that could not be rerun stands.
func (d *docket) confirmLoneLeak(replicas []*record) {
	if slices.ContainsFunc(replicas, func(r *record) bool { return r.waiting }) {
		return
	}
	leaks := withVerdict(replicas, result.Leak)
	if len(leaks) != 1 || len(withVerdict(replicas, result.Pass)) == 0 || leaks[0].Plant != nil || leaks[0].ranAlone {
		return
	}
	r := leaks[0]
	c := r.Cell.Cell
	c.Pinned, c.StopEarly, c.Alone = true, true, needsSolitude(r.Cell)
	switch got, ok := d.again(r, confirm, c); {
	case ok && got.Verdict == result.Fault:
		r.addFindings(got)
	case ok && got.Verdict == result.Leak:
		r.Reason += "; its replicas show no leak, but a rerun on the same GPU confirmed it"
	case ok && got.Ending == result.Completed && got.Verdict != result.Error:
		r.Verdict, r.Findings = result.Inconclusive, nil
		r.Reason = "a rerun on the same GPU did not reproduce what only its first attempt showed: " + r.Reason
		for i := range r.Series {
			if s := &r.Series[i]; s.Verdict == result.Leak {
				s.Verdict, s.Reason = result.Inconclusive, "drifted, but not in a rerun"
			}
		}
	default:
		r.Reason += "; its replicas show no leak, and no rerun was completed to confirm it"
	}
}

// addFindings adds what a rerun found that r lacks. The worse of the two gives the verdict and its reason.
func (r *record) addFindings(got result.Cell) {
	for _, f := range got.Findings {
		if !slices.ContainsFunc(r.Findings, func(have result.Finding) bool { return signature(have) == signature(f) }) {
			r.Findings = append(r.Findings, f)
		}
	}
	if r.Verdict.Worse(got.Verdict) != r.Verdict {
		r.Verdict, r.Reason = got.Verdict, got.Reason
	}
}

func withVerdict(records []*record, v result.Verdict) []*record {
	return list.Where(records, func(r *record) bool { return r.Verdict == v })
}
