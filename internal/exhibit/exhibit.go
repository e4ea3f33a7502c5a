// Package exhibit is one finding of a run, with what the rest of that run says about it: where else it
// shows, where it does not, and how long a loop must run to show it again.
package exhibit

import (
	"fmt"
	"slices"
	"strings"

	"github.com/gpusoak/gpusoak/internal/counter"
	"github.com/gpusoak/gpusoak/internal/list"
	"github.com/gpusoak/gpusoak/internal/result"
	"github.com/gpusoak/gpusoak/internal/scenario"
	"github.com/gpusoak/gpusoak/internal/units"
)

// Exhibit is the first finding of one cell, which is the one that decided it.
type Exhibit struct {
	Report   *result.Report
	Cell     result.Cell
	Finding  result.Finding
	Scenario scenario.Scenario // empty if this release does not know it
}

// Pick finds the cell with that ID or, of the cells with findings, the first whose ID begins that way. With
// nothing to go by, it takes the run's worst finding.
func Pick(r *result.Report, wanted string, catalog scenario.Catalog) (Exhibit, error) {
	if len(r.Defects) == 0 {
		return Exhibit{}, fmt.Errorf("run %s has no finding to pack: its verdict is %s", r.RunID, r.Verdict)
	}
	if wanted == "" {
		wanted = r.Defects[0].Cells[0]
	}
	matches := list.Where(r.Cells, func(c result.Cell) bool { return c.ID == wanted })
	if len(matches) == 0 {
		matches = list.Where(r.Cells, func(c result.Cell) bool { return len(c.Findings) > 0 && strings.HasPrefix(c.ID, wanted) })
	}
	switch {
	case len(matches) == 0:
		return Exhibit{}, fmt.Errorf("run %s has no finding in a cell %q; %s", r.RunID, wanted, choices(r, ""))
	case len(matches[0].Findings) == 0:
		return Exhibit{}, fmt.Errorf("cell %s has no finding: its verdict is %s; %s", wanted, matches[0].Verdict, choices(r, ""))
	}
	e := Exhibit{Report: r, Cell: matches[0], Finding: matches[0].Findings[0]}
	if slices.ContainsFunc(matches, func(c result.Cell) bool { return !e.sameWorkload(c) || !e.ShownBy(c) }) {
		return Exhibit{}, fmt.Errorf("%q begins cells with different findings; %s", wanted, choices(r, wanted))
	}
	e.Scenario, _ = catalog.Find(e.Cell.Scenario)
	return e, nil
}

// choices names a cell for each of the run's findings.
func choices(r *result.Report, prefix string) string {
	const most = 10
	var ids []string
	for _, d := range r.Defects {
		if i := slices.IndexFunc(d.Cells, func(id string) bool { return strings.HasPrefix(id, prefix) }); i >= 0 && !slices.Contains(ids, d.Cells[i]) {
			ids = append(ids, d.Cells[i])
		}
	}
	if len(ids) > most {
		ids = append(ids[:most], "and "+units.Count(int64(len(ids)-most))+" more")
	}
	return "choose among:\n  " + strings.Join(ids, "\n  ")
}

func (e Exhibit) sameWorkload(c result.Cell) bool {
	return c.Workload() == e.Cell.Workload()
}

// Peers lists the cells that ran this workload, anywhere.
func (e Exhibit) Peers() []result.Cell {
	return list.Where(e.Report.Cells, func(c result.Cell) bool { return len(c.Attempts) > 0 && e.sameWorkload(c) })
}

// In gives the finding as another cell saw it, or nil. Which of a leak's counters leads may differ.
func (e Exhibit) In(c result.Cell) *result.Finding {
	own := e.Finding
	for _, f := range c.Findings {
		sameCounter := f.Counter == own.Counter || slices.Contains(f.Also, own.Counter)
		if f.Kind == own.Kind && sameCounter && f.Call == own.Call && f.Code == own.Code {
			return &f
		}
	}
	return nil
}

// ShownBy reports whether the cell has this finding.
func (e Exhibit) ShownBy(c result.Cell) bool { return e.In(c) != nil }

// RuledOutBy reports whether the cell would have shown this finding, and did not.
func (e Exhibit) RuledOutBy(c result.Cell) bool {
	if e.ShownBy(c) || c.Ending != result.Completed {
		return false
	}
	return !e.Grows() || e.SeriesIn(c).Verdict == result.Pass
}

// Grows reports whether the finding is a slope, rather than a failure.
func (e Exhibit) Grows() bool { return e.Finding.Slope != nil }

// SeriesIn gives what a cell saw of the finding's counter, which may be nothing.
func (e Exhibit) SeriesIn(c result.Cell) result.Series {
	s, _ := c.SeriesOf(e.Finding.Counter)
	return s
}

// NeedsHostAlone reports whether other soaks on a host could blur the finding.
func (e Exhibit) NeedsHostAlone() bool {
	c, _ := counter.Named(e.Finding.Counter)
	return c.Scope == counter.Host || e.Finding.Kind == result.KindSlowdown
}

// Witness is the last of the cell's attempts that found something, or else its last.
func (e Exhibit) Witness() (last result.Attempt) {
	for _, a := range e.Cell.Attempts {
		if a.Verdict.IsFinding() || !last.Verdict.IsFinding() {
			last = a
		}
	}
	return last
}

// ExitFrees says whether what a cell leaked came back when its process exited. It is nil if that is not known.
func (e Exhibit) ExitFrees(c result.Cell) *bool {
	leaked, _ := counter.Named(e.Finding.Counter)
	if e.Finding.Kind != result.KindLeak || c.HeldAfterExit == nil || !e.ShownBy(c) {
		return nil
	}
	if leaked.Name == counter.DeviceProcess {
		leaked, _ = counter.Named(counter.DeviceUsed)
	}
	if leaked.Scope == counter.Process {
		return new(true) // the counter ends with its process
	}
	held, measured := c.HeldAfterExit[leaked.Name]
	s := e.SeriesIn(c)
	// In company, what the host still holds may be the others'.
	shared := leaked.Scope == counter.Host && slices.ContainsFunc(c.Attempts, func(a result.Attempt) bool { return a.Shared })
	if !measured || shared || s.Last <= s.First {
		return nil
	}
	return new(held < (s.Last-s.First)/2)
}
