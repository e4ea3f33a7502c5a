package plan

import (
	"fmt"
	"slices"
	"strings"

	"github.com/gpusoak/gpusoak/internal/fleet"
	"github.com/gpusoak/gpusoak/internal/list"
	"github.com/gpusoak/gpusoak/internal/matrix"
	"github.com/gpusoak/gpusoak/internal/version"
)

// needs lists, newest first, the least driver and compute capability of each major CUDA version. A
// version newer than any here needs at least what the first does.
var needs = []struct{ after, driver, compute string }{
	{after: "12", driver: "580", compute: "7.5"},
	{after: "11", driver: "525", compute: "5.0"},
	{after: "10", driver: "450.80.02", compute: "3.5"},
}

// whyImpossible says why t cannot exist on any fleet, if it cannot. The compute capability may be unknown.
func whyImpossible(t matrix.Target, compute string) string {
	for _, need := range needs {
		switch {
		case !version.Above(t.CUDA, need.after):
		case version.Below(t.Driver, need.driver):
			return fmt.Sprintf("CUDA %s needs driver %s or newer, not %s", t.CUDA, need.driver, t.Driver)
		case version.Below(compute, need.compute):
			return fmt.Sprintf("CUDA %s needs compute capability %s or higher, and %s has %s", t.CUDA, need.compute, t.GPU, compute)
		}
	}
	return ""
}

// whyNoModel says why no GPU has t's driver and name.
func (inv *inventory) whyNoModel(t matrix.Target) string {
	switch {
	case len(inv.fleet) == 0:
		return "the fleet has no host; start 'gpusoak worker' on a machine with a GPU, or try --simulate"
	case len(inv.hosts) == 0 && len(inv.selector.Names) > 0:
		return unknownHost(inv.selector.Names[0], list.Map(inv.fleet, func(h fleet.Host) string { return h.Name }))
	case len(inv.hosts) == 0:
		return fmt.Sprintf("no host has the labels %s; 'gpusoak fleet' lists the hosts", inv.selector)
	case len(inv.models) == 0:
		return inv.whyBlind()
	}
	why := fmt.Sprintf("no host has driver %s; the choice is %s", t.Driver, some(inv.models, func(m *model) string { return m.driver }))
	if onDriver := inv.matching(matrix.Target{Driver: t.Driver, GPU: matrix.Any}); len(onDriver) > 0 {
		why = fmt.Sprintf("no host%s has a GPU named %s; the choice is %s",
			withDriver(t.Driver), t.GPU, some(onDriver, func(m *model) string { return m.gpu }))
	}
	if blind := inv.whyBlind(); blind != "" {
		why += "; " + blind
	}
	return why
}

func (inv *inventory) whyBlind() string {
	return firstOf(list.Map(inv.blind(), func(h *fleet.Host) string { return whyAway(h, nil, inv.now) }), "hosts")
}

// whyUnfit says why none of the model's GPUs can run w on a runtime that matches cuda.
func (m *model) whyUnfit(cuda string, w work) string {
	where := m.gpu + withDriver(m.driver)
	var slots, refusing []*slot
	for _, v := range m.runtimesLike(cuda) {
		slots = append(slots, m.equipped(v, w)...)
		refusing = append(refusing, list.Where(m.equipped(v, work{}), func(s *slot) bool { return !w.allowedOn(s.host) })...)
	}
	switch {
	case len(slots) > 0:
		return whyAllAway(slots)
	case len(refusing) > 0:
		return firstOf(slices.Compact(list.Map(refusing, func(s *slot) string { return w.refusal(s.host) })), "hosts")
	case len(m.runtimesLike(cuda)) > 0:
		libraries := strings.Join(list.Map(w.libraries, func(l string) string { return "lib" + l }), " and ")
		return fmt.Sprintf("%s needs %s, which CUDA %s lacks on the hosts of %s; 'gpusoak doctor' there says how to install it", w.Name, libraries, cuda, where)
	case !slices.ContainsFunc(m.slots, (*slot).usable):
		return whyAllAway(m.slots)
	case len(m.runtimes) == 0:
		return fmt.Sprintf("no host of %s has a CUDA runtime; 'gpusoak doctor' there says how to install one", where)
	default:
		return fmt.Sprintf("no host of %s has CUDA %s, only %s; install it there, or exclude the combination",
			where, cuda, strings.Join(m.runtimes, ", "))
	}
}

func (s *slot) usable() bool { return s.away == "" }

// whyAllAway gives a usable GPU as tried, because only then is it passed over.
func whyAllAway(slots []*slot) string {
	return firstOf(slices.Compact(list.Map(slots, func(s *slot) string {
		if s.usable() {
			return tried(s.host)
		}
		return s.away
	})), "hosts or GPUs")
}

func tried(h *fleet.Host) string { return fmt.Sprintf("host %s has been tried already", h.Name) }

func withDriver(driver string) string {
	if driver == matrix.Any {
		return ""
	}
	return " with driver " + driver
}

// firstOf lets the first reason stand for all.
func firstOf(reasons []string, what string) string {
	if len(reasons) > 1 {
		return fmt.Sprintf("%s (one of %d %s that cannot run it)", reasons[0], len(reasons), what)
	}
	return strings.Join(reasons, "")
}

// some names the models' distinct drivers or GPUs, or the first few.
func some(models []*model, name func(*model) string) string {
	const most = 8
	names := slices.Compact(slices.SortedFunc(slices.Values(list.Map(models, name)), version.Compare))
	if len(names) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
	}
	return strings.Join(names, ", ")
}
