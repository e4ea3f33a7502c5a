package plan

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/gpusoak/gpusoak/internal/list"
	"github.com/gpusoak/gpusoak/internal/scenario"
	"github.com/gpusoak/gpusoak/internal/units"
)

const (
	// fill is the share of a window that is planned. The rest is for starting, uploading and reruns.
	fill = 0.9
	// shortest is as far as a window shortens a cell.
	shortest units.Seconds = 60
)

// lane is the cells of one GPU, or a single cell that has none yet.
type lane struct {
	lastTested time.Time
	cells      []fitting
}

type fitting struct {
	*Cell
	scenario scenario.Scenario
}

// fit makes each GPU's cells fit the window, if there is one, and adds up the plan.
func (p *Plan) fit(inv *inventory, catalog scenario.Catalog) {
	kept := map[string]int{}
	for _, l := range p.lanes(inv, catalog) {
		if p.Window > 0 {
			l.leaveOut(p.Window, kept)
			l.shorten(p.Window * fill)
		}
		var busy units.Seconds
		for _, c := range l.cells {
			if c.Status == Ready {
				busy += c.Estimate
			}
		}
		p.Wall = max(p.Wall, busy)
		p.GPUHours += float64(busy)
	}
	p.GPUHours /= time.Hour.Seconds()
}

// lanes lists the least recently tested GPU first.
func (p *Plan) lanes(inv *inventory, catalog scenario.Catalog) []*lane {
	scenarios := map[string]scenario.Scenario{}
	for _, s := range catalog {
		scenarios[s.Name] = s
	}
	var lanes []*lane
	byGPU := map[string]*lane{}
	for i := range p.Cells {
		c := &p.Cells[i]
		if c.Status == Skipped {
			continue
		}
		key := cmp.Or(c.GPUUUID, c.ID)
		if byGPU[key] == nil {
			byGPU[key] = &lane{}
			lanes = append(lanes, byGPU[key])
			if s := inv.slots[c.GPUUUID]; s != nil {
				byGPU[key].lastTested = s.gpu.LastTested
			}
		}
		byGPU[key].cells = append(byGPU[key].cells, fitting{c, scenarios[c.Scenario]})
	}
	slices.SortStableFunc(lanes, func(a, b *lane) int { return a.lastTested.Compare(b.lastTested) })
	return lanes
}

// scaled is the cell's duration, shortened by factor as far as it may be, in whole seconds.
func (c fitting) scaled(factor float64) units.Seconds {
	least := min(c.Duration, estimate(c.scenario, shortest))
	return max(least, units.Seconds(math.Floor(float64(c.Duration)*factor)))
}

func (c fitting) takes(factor float64) units.Seconds { return estimate(c.scenario, c.scaled(factor)) }

// leaveOut drops the cells that do not fit even at their shortest. It keeps first the combinations
// that the fewest other GPUs have kept, so that a crowded fleet still tries as many as it can.
func (l *lane) leaveOut(window units.Seconds, kept map[string]int) {
	combinations := map[*Cell]string{}
	for _, c := range l.cells {
		combinations[c.Cell] = c.Combination()
	}
	slices.SortStableFunc(l.cells, func(a, b fitting) int { return kept[combinations[a.Cell]] - kept[combinations[b.Cell]] })
	var used units.Seconds
	l.cells = list.Where(l.cells, func(c fitting) bool {
		if c.Status != Ready {
			return true
		}
		// A GPU's first cell may use the slack too, or a short window would run nothing.
		need := c.takes(0)
		if used+need > window*fill && (used > 0 || need > window) {
			c.Status = LeftOut
			c.Reason = fmt.Sprintf("the window of %s has no room for it, even shortened to %s; widen the window, or rerun the undecided cells",
				window.Flag(), need)
			return false
		}
		used += need
		kept[combinations[c.Cell]]++
		return true
	})
}

// shorten scales the durations by the largest factor that fits the room, and lets extensions have
// only what is then left.
func (l *lane) shorten(room units.Seconds) {
	total := func(factor float64) (sum units.Seconds) {
		for _, c := range l.cells {
			sum += c.takes(factor)
		}
		return sum
	}
	factor := 1.0
	if total(1) > room {
		factor = 0
		for step := 0.5; step > 1e-9; step /= 2 {
			if total(factor+step) <= room {
				factor += step
			}
		}
	}
	extendable := len(list.Where(l.cells, func(c fitting) bool { return c.ExtendTo > 0 }))
	spare := units.Seconds(math.Floor(float64(room-total(factor)) / float64(max(extendable, 1))))
	for _, c := range l.cells {
		if factor < 1 {
			c.Duration = c.scaled(factor)
			c.Estimate = estimate(c.scenario, c.Duration)
		}
		if c.ExtendTo = min(c.ExtendTo, c.Estimate+spare); c.ExtendTo <= c.Duration || factor < 1 {
			c.ExtendTo = 0
		}
	}
}
