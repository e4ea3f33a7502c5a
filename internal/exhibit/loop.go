package exhibit

import (
	"cmp"
	"math"
	"slices"

	"github.com/gpusoak/gpusoak/internal/cell"
	"github.com/gpusoak/gpusoak/internal/counter"
	"github.com/gpusoak/gpusoak/internal/list"
	"github.com/gpusoak/gpusoak/internal/result"
	"github.com/gpusoak/gpusoak/internal/version"
)

// Loop is what a reproducer runs, and what it looks for.
type Loop struct {
	Cell       cell.Cell      `json:"cell"`
	Finding    result.Finding `json:"finding"`
	WarmUp     int64          `json:"warm_up"` // iterations before a slope is measured
	Iterations int64          `json:"iterations"`
}

// Loop gives a loop that is long enough to leave no doubt. For a leak that may be far shorter than the soak.
func (e Exhibit) Loop() Loop {
	l := Loop{Cell: e.Cell.Cell, Finding: e.Finding}
	l.Cell.Alone, l.Cell.Pinned = e.NeedsHostAlone(), e.Finding.Kind == result.KindHardware
	if !e.Grows() {
		l.Iterations = max(e.Scenario.MinIterations, e.Cell.Iterations+e.Cell.Iterations/2, 1)
		return l
	}
	s := e.SeriesIn(e.Cell)
	l.WarmUp = cmp.Or(e.Finding.Onset, s.WarmUp, &result.Moment{}).Iteration
	needed := max(plainGrowth(e.Finding.Counter)/math.Abs(e.Finding.Slope.Value), float64(e.Scenario.MinIterations))
	judged := int64(max(min(needed*10/9, float64(e.Cell.Iterations-l.WarmUp)), 10))
	l.Iterations = l.WarmUp + judged
	l.WarmUp += judged / 10
	return l
}

// plainGrowth is enough for a counter to stand well clear of its noise.
func plainGrowth(name string) float64 {
	c, known := counter.Named(name)
	switch {
	case !known:
		return math.Inf(1)
	case name == counter.HandlesFree:
		return 8 << 10
	case c.Unit == counter.Count:
		return 128
	case c.Unit == counter.Pages:
		return 16 << 10
	case slices.Contains([]string{counter.Virtual, counter.SystemUnattributed, counter.SystemAvailable}, name):
		return 1 << 30
	default:
		return 64 << 20
	}
}

// Control is the same loop where the finding should not show: without its plant, or else on the closest
// clean combination. It is nil if there is none.
func (e Exhibit) Control() *Loop {
	l := e.Loop()
	if l.Cell.Plant != nil {
		l.Cell.Plant, l.Cell.Title = nil, e.Scenario.Title(l.Cell.Params, nil)
		return &l
	}
	clean, ok := e.Clean()
	if !ok {
		return nil
	}
	l.Cell = clean.Cell
	l.Cell.Alone, l.Cell.Pinned = e.NeedsHostAlone(), false
	return &l
}

// Clean is the cell most like this one that ruled the finding out, on a combination where no other shows it.
func (e Exhibit) Clean() (result.Cell, bool) {
	peers, affected := e.Peers(), map[string]bool{}
	for _, c := range list.Where(peers, e.ShownBy) {
		affected[c.Combination()] = e.Finding.Kind != result.KindHardware // a sick GPU is best set beside its twin
	}
	clean := list.Where(peers, func(c result.Cell) bool { return e.RuledOutBy(c) && !affected[c.Combination()] })
	if len(clean) == 0 {
		return result.Cell{}, false
	}
	return slices.MinFunc(clean, func(a, b result.Cell) int {
		return cmp.Or(e.differences(a)-e.differences(b), version.Compare(b.Driver, a.Driver))
	}), true
}

func (e Exhibit) differences(c result.Cell) (n int) {
	for _, differs := range []bool{c.Driver != e.Cell.Driver, c.CUDA != e.Cell.CUDA, c.GPU != e.Cell.GPU} {
		if differs {
			n++
		}
	}
	return n
}

// Outcome is what a reproducer says.
type Outcome string

// The outcomes.
const (
	Reproduced    Outcome = "reproduced"
	NotReproduced Outcome = "not-reproduced"
	CannotTell    Outcome = "cannot-tell"
)

// Check is one go of the reproducer on a host of the fleet.
type Check struct {
	Cell    cell.Cell `json:"cell"`
	Outcome Outcome   `json:"outcome"`
	Output  string    `json:"output"`                  // or why it never ran
	Source  string    `json:"source_sha256,omitempty"` // of the C in that host's worker
}

// Confirmation is what the reproducer said on both sides.
type Confirmation struct {
	SchemaVersion int    `json:"schema_version"`
	Affected      Check  `json:"affected"`
	Unaffected    *Check `json:"unaffected,omitempty"` // nil if the run found no combination clean
}

// Holds reports whether the reproducer told the two sides apart, as far as there were two.
func (c Confirmation) Holds() bool {
	return c.Affected.Outcome == Reproduced && (c.Unaffected == nil || c.Unaffected.Outcome == NotReproduced)
}
