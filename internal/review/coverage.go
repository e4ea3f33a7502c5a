package review

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/gpusoak/gpusoak/internal/list"
	"github.com/gpusoak/gpusoak/internal/plan"
	"github.com/gpusoak/gpusoak/internal/result"
	"github.com/gpusoak/gpusoak/internal/units"
)

// coverage counts each GPU once. One that lost any cell is not tested, whatever else it ran;
// otherwise a fleet that ran one cell in ten would count as covered.
func (d *docket) coverage(p *plan.Plan) result.Coverage {
	c := result.Coverage{Busy: []result.Untested{}, Missing: []result.Untested{}, Required: p.MinCoverage}
	counted := map[string]bool{}
	first := func(host, uuid string) bool {
		key := cmp.Or(uuid, host)
		isFirst := key != "" && !counted[key]
		counted[key] = true
		return isFirst
	}
	note := func(ending result.Ending, u result.Untested) {
		switch {
		case !first(u.Host, u.GPUUUID):
		case ending == result.Busy || ending == result.Yielded:
			c.Busy = append(c.Busy, u)
		default:
			c.Missing = append(c.Missing, u)
		}
	}
	for _, r := range list.Where(d.cells, (*record).lostGPU) {
		note(r.Ending, result.Untested{Host: r.Host, GPU: r.GPU, GPUUUID: r.GPUUUID, Reason: r.Reason})
	}
	for _, r := range d.cells {
		if r.ran() && r.Verdict != result.Error && first(r.Host, r.GPUUUID) {
			c.Tested++
		}
	}
	// A GPU whose cells all went elsewhere is not forgotten.
	for i, r := range d.cells {
		for _, a := range r.Attempts {
			if a.Ending.Absence() || a.Ending == result.HostDown {
				note(a.Ending, result.Untested{Host: a.Host, GPU: r.GPU, GPUUUID: a.GPUUUID, Reason: a.Reason})
			}
		}
		if planned := p.Cells[i]; planned.GPUUUID != r.GPUUUID {
			note(result.Absent, result.Untested{Host: planned.Host, GPU: planned.GPU, GPUUUID: planned.GPUUUID,
				Reason: "it could not take its cells, which went to other GPUs"})
		}
	}
	for _, u := range p.Missing {
		note(result.Absent, u)
	}
	for _, gpus := range [][]result.Untested{c.Busy, c.Missing} {
		slices.SortStableFunc(gpus, func(a, b result.Untested) int { return strings.Compare(a.Host, b.Host) })
	}
	return c
}

func (r *record) absent() bool { return r.Ending.Absence() && !r.Decided() }

func (r *record) lostGPU() bool { return r.absent() || r.Ending == result.HostDown && !r.Decided() }

// unexcused lists the cells that count for the run's verdict. With enough coverage, that leaves out
// the absent replicas of combinations that have a result from another GPU.
func (d *docket) unexcused(c result.Coverage) []*record {
	if c.Required == 0 || c.FallsShort() {
		return d.cells
	}
	excused := map[*record]bool{}
	for _, replicas := range d.groups {
		if slices.ContainsFunc(replicas, (*record).Decided) {
			for _, r := range replicas {
				excused[r] = r.absent()
			}
		}
	}
	return list.Where(d.cells, func(r *record) bool { return !excused[r] })
}

// coverageMatters is false for a run that wanted only a sample of the fleet and got it: GPUs that it
// had no cell for do not count against it.
func (d *docket) coverageMatters() bool {
	return slices.ContainsFunc(d.cells, func(r *record) bool { return r.Pinned || r.absent() })
}

func coverageText(c result.Coverage) string {
	percent := strconv.FormatFloat(math.Round(c.Required*1e6)/1e4, 'f', -1, 64)
	return fmt.Sprintf("it tested %s of %s, and min_coverage is %s%%", units.Count(int64(c.Tested)), units.Plural(c.Wanted(), "GPU"), percent)
}
