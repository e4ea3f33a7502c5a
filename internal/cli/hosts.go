package cli

import (
	"context"
	"slices"
	"time"

	"github.com/gpusoak/gpusoak/internal/board"
	"github.com/gpusoak/gpusoak/internal/fleet"
	"github.com/gpusoak/gpusoak/internal/flow"
	"github.com/gpusoak/gpusoak/internal/sim"
	"github.com/gpusoak/gpusoak/internal/soak"
	"github.com/gpusoak/gpusoak/internal/store"
)

// reachableHosts is the fleet as a run would find it: the store's notices and, with the embedded server,
// the hosts whose worker the run would start.
func (a *app) reachableHosts(ctx context.Context, s store.Store) (flow.Scope, []fleet.Host, error) {
	scope, err := a.scope()
	if err != nil {
		return scope, nil, err
	}
	hosts, err := board.In(s).Hosts(ctx)
	if err != nil {
		return scope, nil, err
	}
	hosts = slices.DeleteFunc(hosts, func(h fleet.Host) bool { return !scope.Has(h) })
	if isEmbedded, _ := a.isEmbedded(); !isEmbedded { // scope has reported any error
		return scope, hosts, nil
	}
	for _, own := range a.ownHosts() {
		h := describe(ctx, own)
		h.Seen, h.Labels = time.Now().UTC(), a.settings.labels
		if i := slices.IndexFunc(hosts, func(posted fleet.Host) bool { return posted.Name == h.Name }); i >= 0 {
			hosts[i] = h.After(hosts[i])
		} else if h.Problem == "" || scope.Only != "" { // a lab's server need not have a GPU itself
			hosts = append(hosts, h)
		}
	}
	return scope, hosts, nil
}

// ownHosts gives the settings of the hosts that this machine serves: itself, or the simulated fleet.
func (a *app) ownHosts() []soak.Settings {
	if !a.simulate {
		return []soak.Settings{a.settings.host}
	}
	var hosts []soak.Settings
	for _, simulated := range sim.Fleet(a.settings.host.Home) {
		host := a.settings.host
		host.Host, host.Simulated = simulated.Name, true
		hosts = append(hosts, host)
	}
	return hosts
}
