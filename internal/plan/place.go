package plan

import (
	"cmp"
	"fmt"
	"hash/crc32"
	"slices"
	"time"

	"github.com/gpusoak/gpusoak/internal/cell"
	"github.com/gpusoak/gpusoak/internal/fleet"
	"github.com/gpusoak/gpusoak/internal/list"
	"github.com/gpusoak/gpusoak/internal/matrix"
	"github.com/gpusoak/gpusoak/internal/scenario"
)

// Place finds c a GPU as the fleet is now: its own if that can still run it, else, unless c is
// pinned, another with the same driver, runtime and model. A cell without a host has its patterns
// resolved. No host name or GPU UUID in avoid is used. On failure c comes back unchanged, with why.
func Place(c cell.Cell, selector matrix.Selector, hosts []fleet.Host, avoid map[string]bool, catalog scenario.Catalog, now time.Time) (placed cell.Cell, why string) {
	w, err := findWork(catalog, c.Scenario, c.Params, c.Exec)
	if err != nil {
		return c, err.Error()
	}
	return takeInventory(hosts, selector, now).place(c, w, avoid)
}

func (inv *inventory) place(c cell.Cell, w work, avoid map[string]bool) (cell.Cell, string) {
	lost := ""
	if c.Host != "" {
		if lost = inv.whyNotStay(c, w, avoid); lost == "" || c.Pinned {
			return c, lost
		}
	}
	models := inv.modelsFor(c)
	choices, why := choicesAmong(models, c.CUDA, w, avoid)
	switch {
	case len(choices) > 0:
		// The ID spreads the cells of a lost host without knowing of each other.
		to := choices[crc32.ChecksumIEEE([]byte(c.ID))%uint32(len(choices))]
		c.Host, c.GPUUUID, c.Driver, c.GPU, c.CUDA = to.host.Name, to.gpu.UUID, to.model.driver, to.gpu.Name, to.cuda
		return c, ""
	case lost != "":
		return c, lost + ", and no other host can take the cell"
	case len(models) == 0:
		return c, inv.whyNoModel(matrix.Target{Driver: c.Driver, GPU: c.GPU})
	default:
		return c, why
	}
}

// whyNotStay says why c's own GPU cannot run it, if it cannot.
func (inv *inventory) whyNotStay(c cell.Cell, w work, avoid map[string]bool) string {
	i := slices.IndexFunc(inv.fleet, func(h fleet.Host) bool { return h.Name == c.Host })
	if i < 0 {
		return fmt.Sprintf("host %s is no longer in the fleet", c.Host)
	}
	h := &inv.fleet[i]
	var gpu *fleet.GPU
	if i := slices.IndexFunc(h.GPUs, func(g fleet.GPU) bool { return g.UUID == c.GPUUUID }); i >= 0 {
		gpu = &h.GPUs[i]
	}
	switch away := whyAway(h, gpu, inv.now); {
	case away != "":
		return away
	case h.Driver != cmp.Or(c.Module, c.Driver):
		return fmt.Sprintf("host %s now has driver %s, not %s", h.Name, h.Driver, cmp.Or(c.Module, c.Driver))
	case !slices.Contains(driversOf(h), c.Driver):
		return fmt.Sprintf("host %s no longer offers libcuda %s", h.Name, c.Driver)
	case !w.allowedOn(h):
		return w.refusal(h)
	case gpu == nil:
		return fmt.Sprintf("host %s no longer has GPU %s", h.Name, c.GPUUUID)
	case !hasRuntime(h, c.CUDA, w.libraries):
		return fmt.Sprintf("host %s no longer has CUDA %s as %s needs it", h.Name, c.CUDA, w.Name)
	case avoid[h.Name] || avoid[gpu.UUID]:
		return tried(h)
	}
	return ""
}

// modelsFor lists the models that c may run on. A name that some model has in full is no pattern:
// a cell for "NVIDIA H200" does not go to an "NVIDIA H200 NVL".
func (inv *inventory) modelsFor(c cell.Cell) []*model {
	exact := list.Where(inv.models, func(m *model) bool { return m.driver == c.Driver && m.module == c.Module && m.gpu == c.GPU })
	if c.Host != "" || len(exact) > 0 {
		return exact
	}
	return list.Where(inv.matching(matrix.Target{Driver: c.Driver, GPU: c.GPU}), func(m *model) bool { return m.module == c.Module })
}

// choice is a GPU with one of its host's runtimes.
type choice struct {
	*slot
	model *model
	cuda  string
}

// choicesAmong lists where w could run, and what stands in the way on the first model.
func choicesAmong(models []*model, pattern string, w work, avoid map[string]bool) (choices []choice, why string) {
	for _, m := range models {
		for _, cuda := range m.runtimesLike(pattern) {
			if impossible := whyImpossible(matrix.Target{Driver: m.driver, CUDA: cuda, GPU: m.gpu}, m.compute); impossible != "" {
				why = impossible
				continue
			}
			for _, at := range m.equipped(cuda, w) {
				if at.usable() && !avoid[at.host.Name] && !avoid[at.gpu.UUID] {
					choices = append(choices, choice{at, m, cuda})
				}
			}
		}
		if why == "" && len(choices) == 0 {
			why = m.whyUnfit(pattern, w)
		}
	}
	return choices, why
}
