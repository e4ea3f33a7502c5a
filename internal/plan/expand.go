package plan

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/gpusoak/gpusoak/internal/cell"
	"github.com/gpusoak/gpusoak/internal/list"
	"github.com/gpusoak/gpusoak/internal/matrix"
	"github.com/gpusoak/gpusoak/internal/scenario"
)

// point is a target with the kernel module under it, if its driver is a forward-compatibility libcuda.
type point struct {
	matrix.Target
	module string
}

// site is a point as the fleet offers it to one kind of work.
type site struct {
	point
	model  *model // nil if the fleet has no such GPU on such a driver
	named  bool   // the matrix asked for this runtime without a wildcard
	status Status
	reason string
	slots  []*slot // every GPU that is equipped for it, usable or not
	queue  *queue  // the usable ones
}

// job is a workload at a site: one combination, before it is split into replicas.
type job struct {
	*site
	work     work
	cell     cell.Cell
	replicas int
}

func (j job) pinned() bool { return j.replicas == matrix.All && len(j.slots) > 0 }

// size is the number of its cells.
func (j job) size() int {
	switch {
	case j.status == Skipped:
		return 1
	case j.pinned():
		return len(j.slots)
	default:
		return max(j.replicas, 1)
	}
}

// expand lists the jobs in the matrix's order, and stops as soon as they make too many cells.
func expand(m *matrix.Matrix, inv *inventory, catalog scenario.Catalog) ([]job, error) {
	var jobs []job
	cells := 0
	sites := map[string][]*site{}
	listed := map[string]bool{}
	for _, e := range m.Scenarios {
		w, err := findWork(catalog, e.Scenario, nil, e.Exec)
		if err != nil {
			return nil, err
		}
		for _, params := range sweep(w.Scenario, e.Params) {
			w.libraries = w.Needs(params)
			needs := fmt.Sprint(w.Name, w.libraries, w.exec)
			if _, ok := sites[needs]; !ok {
				sites[needs] = inv.sites(m, w)
			}
			c := workload(w, e, params)
			key := fmt.Sprint(c.Workload(), e.Settings)
			if listed[key] {
				continue
			}
			listed[key] = true
			for _, at := range sites[needs] {
				c.Driver, c.Module, c.CUDA, c.GPU = at.Driver, at.module, at.CUDA, at.GPU
				j := job{site: at, work: w, cell: c, replicas: e.Replicas}
				if cells += j.size(); cells > matrix.MaxCells {
					return nil, matrix.ErrTooLarge
				}
				jobs = append(jobs, j)
			}
		}
	}
	return jobs, nil
}

// sweep lists every mix of the values, with defaults for the other parameters.
func sweep(s scenario.Scenario, swept map[string][]cell.Value) []cell.Params {
	mixes := []cell.Params{s.WithDefaults(nil)}
	for _, p := range s.Params {
		if len(swept[p.Name]) == 0 {
			continue
		}
		var wider []cell.Params
		for _, mix := range mixes {
			for _, value := range swept[p.Name] {
				mix = maps.Clone(mix)
				mix[p.Name] = value
				wider = append(wider, mix)
			}
		}
		mixes = wider
	}
	return mixes
}

func workload(w work, e matrix.Entry, params cell.Params) cell.Cell {
	c := cell.Cell{
		Title: w.title(params, e.Plant), Scenario: w.Name, Params: params, Plant: e.Plant, Exec: e.Exec,
		Duration: e.Duration, StopEarly: e.StopEarly, Budgets: e.Budgets,
	}
	if e.ExtendTo > e.Duration {
		c.ExtendTo = e.ExtendTo
	}
	return c
}

// sites lists where the matrix wants w to run: its axes less exclude, and then include.
func (inv *inventory) sites(m *matrix.Matrix, w work) []*site {
	var sites []*site
	known := map[point]*site{}
	add := func(rule matrix.Rule, exclude []matrix.Rule) {
		for _, pattern := range rule.Targets() {
			for _, found := range inv.offers(pattern) {
				if slices.ContainsFunc(exclude, func(r matrix.Rule) bool { return r.Matches(found.Target) }) {
					continue
				}
				key := found.point
				if found.model == nil {
					key.GPU = strings.ToLower(key.GPU)
				}
				if known[key] == nil {
					known[key] = found
					sites = append(sites, found)
				}
				known[key].named = known[key].named || !strings.Contains(pattern.CUDA, matrix.Any)
			}
		}
	}
	covers := func(r matrix.Rule) bool { return r.Covers(w.Name) }
	if m.Axes != nil {
		add(*m.Axes, list.Where(m.Exclude, covers))
	}
	for _, rule := range list.Where(m.Include, covers) {
		add(rule, nil)
	}
	for _, at := range sites {
		inv.survey(at, w)
	}
	// A libcuda on another version's module only stands in for hosts that have the whole driver.
	return list.Where(sites, func(at *site) bool {
		native := known[point{Target: at.Target}]
		return at.module == "" || native == nil || native.status != Ready
	})
}

// offers expands patterns to what the fleet has. Drivers and GPUs come in the pairs that exist. A
// pattern that matches nothing stays as it is, so that what was asked for is never lost.
func (inv *inventory) offers(pattern matrix.Target) []*site {
	var sites []*site
	for _, m := range inv.matching(pattern) {
		runtimes := m.runtimesLike(pattern.CUDA)
		if len(runtimes) == 0 {
			runtimes = []string{pattern.CUDA}
		}
		for _, cuda := range runtimes {
			sites = append(sites, &site{point: point{matrix.Target{Driver: m.driver, CUDA: cuda, GPU: m.gpu}, m.module}, model: m})
		}
	}
	if len(sites) == 0 {
		return []*site{{point: point{Target: pattern}}}
	}
	return sites
}

// survey finds the GPUs that can run w at the site, or why there are none.
func (inv *inventory) survey(at *site, w work) {
	compute := ""
	if at.model != nil {
		compute = at.model.compute
	}
	if why := whyImpossible(at.Target, compute); why != "" {
		at.status, at.reason = Skipped, why
		return
	}
	if at.model == nil {
		at.status, at.reason = NoHost, inv.whyNoModel(at.Target)
		return
	}
	at.slots = at.model.equipped(at.CUDA, w)
	if usable := list.Where(at.slots, (*slot).usable); len(usable) > 0 {
		at.status, at.queue = Ready, newQueue(usable)
		return
	}
	at.status, at.reason = NoHost, at.model.whyUnfit(at.CUDA, w)
	if lacksLibrary := len(w.libraries) > 0 && len(at.slots) == 0 && slices.Contains(at.model.runtimes, at.CUDA); lacksLibrary && !at.named {
		at.status = Skipped
	}
}
