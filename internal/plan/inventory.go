package plan

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/gpusoak/gpusoak/internal/fleet"
	"github.com/gpusoak/gpusoak/internal/list"
	"github.com/gpusoak/gpusoak/internal/matrix"
	"github.com/gpusoak/gpusoak/internal/result"
	"github.com/gpusoak/gpusoak/internal/suggest"
	"github.com/gpusoak/gpusoak/internal/units"
	"github.com/gpusoak/gpusoak/internal/version"
)

// inventory is the selected part of a fleet, arranged for planning.
type inventory struct {
	selector matrix.Selector
	now      time.Time
	fleet    []fleet.Host
	hosts    []*fleet.Host // those selected, by name
	models   []*model      // by driver and name
	slots    map[string]*slot
}

// model is all the GPUs of one name on one driver.
type model struct {
	driver, gpu string
	module      string // if driver is only a forward-compatibility libcuda
	compute     string
	runtimes    []string // that any of their hosts has, oldest first
	slots       []*slot
}

// slot is one GPU.
type slot struct {
	host  *fleet.Host
	gpu   *fleet.GPU
	index int           // on its host
	away  string        // why it can take no cell, if it cannot
	load  units.Seconds // given to it so far
}

func takeInventory(hosts []fleet.Host, selector matrix.Selector, now time.Time) *inventory {
	if selector.Despite != "" {
		hosts = slices.Clone(hosts)
	}
	inv := &inventory{selector: selector, now: now, fleet: hosts, slots: map[string]*slot{}}
	for i := range hosts {
		if selector.Despite != "" && hosts[i].Drained == selector.Despite {
			hosts[i].Drained = ""
		}
		if selector.Picks(hosts[i]) {
			inv.hosts = append(inv.hosts, &hosts[i])
		}
	}
	slices.SortFunc(inv.hosts, func(a, b *fleet.Host) int { return strings.Compare(a.Name, b.Name) })
	inv.findSlots()
	inv.groupSlots()
	return inv
}

// findSlots gives a GPU that two notices list, as after a host is renamed, to the one that can use it.
func (inv *inventory) findSlots() {
	for _, h := range inv.hosts {
		for i := range h.GPUs {
			s := &slot{host: h, gpu: &h.GPUs[i], index: i, away: whyAway(h, &h.GPUs[i], inv.now)}
			if other := inv.slots[s.gpu.UUID]; other == nil || other.away != "" && (s.away == "" || h.Seen.After(other.host.Seen)) {
				inv.slots[s.gpu.UUID] = s
			}
		}
	}
}

func (inv *inventory) groupSlots() {
	models := map[[3]string]*model{}
	for _, h := range inv.hosts {
		for i, g := range h.GPUs {
			s := inv.slots[g.UUID]
			if s.gpu != &h.GPUs[i] {
				continue
			}
			for _, driver := range driversOf(h) {
				key := [3]string{driver, moduleUnder(h, driver), g.Name}
				if models[key] == nil {
					models[key] = &model{driver: driver, module: key[1], gpu: g.Name, compute: g.Compute}
					inv.models = append(inv.models, models[key])
				}
				models[key].add(s)
			}
		}
	}
	for _, m := range inv.models {
		slices.SortFunc(m.runtimes, version.Compare)
	}
	slices.SortFunc(inv.models, func(a, b *model) int {
		return cmp.Or(version.Compare(a.driver, b.driver), strings.Compare(a.gpu, b.gpu), version.Compare(a.module, b.module))
	})
}

// driversOf lists the host's own driver and those that it offers as a libcuda alone.
func driversOf(h *fleet.Host) []string {
	return slices.Compact(slices.Sorted(slices.Values(append([]string{h.Driver}, h.Compat...))))
}

// moduleUnder is what cell.Cell.Module would be for a cell with that driver on the host.
func moduleUnder(h *fleet.Host, driver string) string {
	if driver == h.Driver {
		return ""
	}
	return h.Driver
}

func (m *model) add(s *slot) {
	m.slots = append(m.slots, s)
	for _, r := range s.host.Runtimes {
		if !slices.Contains(m.runtimes, r.Version) {
			m.runtimes = append(m.runtimes, r.Version)
		}
	}
}

// matching lists the models that the patterns for driver and GPU pick.
func (inv *inventory) matching(t matrix.Target) []*model {
	return list.Where(inv.models, func(m *model) bool { return version.Match(t.Driver, m.driver) && matrix.MatchGPU(t.GPU, m.gpu) })
}

func (m *model) runtimesLike(pattern string) []string {
	return list.Where(m.runtimes, func(v string) bool { return version.Match(pattern, v) })
}

// equipped lists the model's GPUs whose hosts have the runtime with the work's libraries, and allow the work.
func (m *model) equipped(cuda string, w work) []*slot {
	return list.Where(m.slots, func(s *slot) bool { return hasRuntime(s.host, cuda, w.libraries) && w.allowedOn(s.host) })
}

func hasRuntime(h *fleet.Host, cuda string, libraries []string) bool {
	return slices.ContainsFunc(h.Runtimes, func(r fleet.Runtime) bool {
		return r.Version == cuda && !slices.ContainsFunc(libraries, func(l string) bool { return !slices.Contains(r.Libraries, l) })
	})
}

// whyAway says why a host, or its GPU if one is given, can take no cell now.
func whyAway(h *fleet.Host, g *fleet.GPU, now time.Time) string {
	switch {
	case h.Drained != "":
		return fmt.Sprintf("host %s is drained: %s", h.Name, h.Drained)
	case h.Missing(now):
		return fmt.Sprintf("host %s has not reported for %s; check its worker", h.Name, units.SecondsOf(now.Sub(h.Seen)))
	case h.Problem != "":
		return fmt.Sprintf("host %s cannot soak: %s", h.Name, h.Problem)
	case len(h.GPUs) == 0:
		return fmt.Sprintf("host %s has no GPU", h.Name)
	case g != nil && g.OutOfService != "":
		return fmt.Sprintf("GPU %s of host %s is out of service: %s", g.UUID, h.Name, g.OutOfService)
	}
	return ""
}

// missing lists what the jobs would have drawn on, had it been there.
func (inv *inventory) missing(jobs []job) []result.Untested {
	var missing []result.Untested
	seen, listed := map[*model]bool{}, map[*slot]bool{}
	for _, j := range jobs {
		if j.model == nil || seen[j.model] || j.status == Skipped {
			continue
		}
		seen[j.model] = true
		for _, s := range j.model.slots {
			if s.away != "" && !listed[s] {
				listed[s] = true
				missing = append(missing, result.Untested{Host: s.host.Name, GPU: s.gpu.Name, GPUUUID: s.gpu.UUID, Reason: s.away})
			}
		}
	}
	// A host that cannot list its GPUs may well have the ones wanted.
	for _, h := range inv.blind() {
		missing = append(missing, result.Untested{Host: h.Name, Reason: whyAway(h, nil, inv.now)})
	}
	names := list.Map(inv.fleet, func(h fleet.Host) string { return h.Name })
	for _, name := range inv.selector.Names {
		if !slices.Contains(names, name) {
			missing = append(missing, result.Untested{Host: name, Reason: unknownHost(name, names)})
		}
	}
	return missing
}

// blind lists the selected hosts that show no GPU.
func (inv *inventory) blind() []*fleet.Host {
	return list.Where(inv.hosts, func(h *fleet.Host) bool { return len(h.GPUs) == 0 })
}

func unknownHost(name string, names []string) string {
	hint := "'gpusoak fleet' lists the hosts"
	if near := suggest.Hint(name, names); strings.HasPrefix(near, "did you mean") {
		hint = near
	}
	return fmt.Sprintf("no host is named %q; %s", name, hint)
}
