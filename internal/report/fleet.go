package report

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/gpusoak/gpusoak/internal/fleet"
	"github.com/gpusoak/gpusoak/internal/list"
	"github.com/gpusoak/gpusoak/internal/units"
)

// FleetText writes a line for each host, and under it what it runs and what holds it back.
func FleetText(w io.Writer, hosts []fleet.Host, now time.Time, style Style) error {
	p := newPage(style)
	if len(hosts) == 0 {
		p.say(0, "No host has reported to this store. Start 'gpusoak worker' on each, with the same --store.")
		return p.flush(w)
	}
	t := table{header("host", "state", "driver", "CUDA", "GPUs", "last seen", "labels")}
	gpus := 0
	for _, h := range hosts {
		t = append(t, hostRow(h, now))
		gpus += len(h.GPUs)
	}
	widths := t.widths()
	p.row(t[0], widths)
	for i, h := range hosts {
		p.row(t[i+1], widths)
		p.hostNotes(h, now)
	}
	var states []string
	for _, same := range list.GroupBy(hosts, func(h fleet.Host) span { return hostState(h, now) }) {
		states = append(states, count(len(same))+" "+hostState(same[0], now).text)
	}
	p.gap()
	p.say(0, fmt.Sprintf("%s with %s: %s", units.Plural(len(hosts), "host"), units.Plural(gpus, "GPU"), strings.Join(states, ", ")))
	return p.flush(w)
}

func hostState(h fleet.Host, now time.Time) span {
	switch {
	case h.Missing(now):
		return span{"missing", red}
	case h.Problem != "":
		return span{"broken", red}
	case h.Drained != "":
		return span{"drained", yellow}
	case slices.ContainsFunc(h.GPUs, func(g fleet.GPU) bool { return g.Running != "" }):
		return span{"soaking", green}
	default:
		return span{"idle", green}
	}
}

func hostRow(h fleet.Host, now time.Time) []span {
	name, seen := h.Name, "unknown"
	if h.Simulated {
		name += " (SIMULATED)"
	}
	if !h.Seen.IsZero() {
		seen = units.SecondsOf(max(0, now.Sub(h.Seen).Round(time.Second))).String() + " ago"
	}
	var models, labels []string
	for _, same := range list.GroupBy(h.GPUs, func(g fleet.GPU) string { return g.Name }) {
		models = append(models, count(len(same))+" × "+shortGPU(same[0].Name))
	}
	for _, key := range slices.Sorted(maps.Keys(h.Labels)) {
		labels = append(labels, key+"="+h.Labels[key])
	}
	joined := func(items []string) string { return cmp.Or(strings.Join(items, ", "), "-") }
	runtimes := distinct(h.Runtimes, func(r fleet.Runtime) string { return r.Version })
	return append([]span{{text: name}, hostState(h, now)}, toned(plain, cmp.Or(h.Driver, "-"), joined(runtimes), joined(models), seen, joined(labels))...)
}

func (p *page) hostNotes(h fleet.Host, now time.Time) {
	note := func(label, text string) {
		if text != "" {
			p.item(2, span{label + ":", faint}, text)
		}
	}
	note("problem", h.Problem)
	note("drained", h.Drained)
	runs := " runs"
	if h.Missing(now) {
		runs = " last ran"
	}
	for _, g := range h.GPUs {
		if g.Running != "" {
			p.line(spaces(2), span{g.UUID + runs + " ", faint}, span{text: g.Running})
		}
		note(g.UUID+" is out of service", g.OutOfService)
	}
}
