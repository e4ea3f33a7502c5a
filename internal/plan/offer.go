package plan

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/gpusoak/gpusoak/internal/fleet"
	"github.com/gpusoak/gpusoak/internal/list"
	"github.com/gpusoak/gpusoak/internal/matrix"
	"github.com/gpusoak/gpusoak/internal/units"
	"github.com/gpusoak/gpusoak/internal/version"
)

// Offer is the versions on one axis that some hosts can soak.
type Offer struct {
	Versions []string // oldest first
	Hosts    []string // that must install them, if they are to be provisioned
	withheld []string // on offer only as a libcuda, which was not asked for
}

// OnOffer lists what the selected hosts have, with or without forward-compatibility libraries. To provision,
// it lists instead what all of them can install, and fails unless each could be borrowed and restored.
func OnOffer(hosts []fleet.Host, selector matrix.Selector, axis matrix.Axis, provision, compat bool, now time.Time) (Offer, error) {
	inv := takeInventory(hosts, selector, now)
	if provision {
		return inv.installable()
	}
	var o Offer
	for _, m := range inv.models {
		switch {
		case axis == matrix.CUDAAxis:
			o.Versions = append(o.Versions, m.runtimes...)
		case m.module == "" || compat:
			o.Versions = append(o.Versions, m.driver)
		default:
			o.withheld = append(o.withheld, m.driver)
		}
	}
	o.Versions = inOrder(o.Versions)
	return o, nil
}

func inOrder(versions []string) []string {
	return slices.Compact(slices.SortedFunc(slices.Values(versions), version.Compare))
}

func (inv *inventory) installable() (o Offer, err error) {
	if len(inv.hosts) == 0 {
		return o, errors.New(inv.whyNoModel(matrix.Target{}))
	}
	if unknown := inv.missing(nil); len(unknown) > 0 {
		return o, errors.New(unknown[0].Reason)
	}
	o.Versions = inOrder(inv.hosts[0].Installable)
	for _, h := range inv.hosts {
		switch away := whyAway(h, nil, inv.now); {
		case away != "":
			return o, errors.New(away)
		case len(h.Installable) == 0:
			return o, fmt.Errorf("host %s cannot install drivers; give its worker a provision-command and provision-drivers", h.Name)
		case !slices.Contains(h.Installable, h.Driver):
			return o, fmt.Errorf("host %s could not be given its driver back; add %s to its worker's provision-drivers", h.Name, h.Driver)
		}
		o.Hosts, o.Versions = append(o.Hosts, h.Name), list.Where(o.Versions, func(v string) bool { return slices.Contains(h.Installable, v) })
	}
	return o, nil
}

// ErrNotOffered means that no host has a version.
var ErrNotOffered = errors.New("not on offer")

// Find returns the one version that fits the pattern.
func (o Offer) Find(pattern string) (string, error) {
	fits := func(v string) bool { return version.Match(pattern, v) }
	switch found := list.Where(o.Versions, fits); {
	case slices.Contains(found, pattern):
		return pattern, nil
	case len(found) == 1:
		return found[0], nil
	case len(found) > 1:
		return "", fmt.Errorf("%s could be %s; give one in full", pattern, units.Some(found))
	case slices.ContainsFunc(o.withheld, fits):
		return "", fmt.Errorf("%s is on offer only as a forward-compatibility libcuda, which leaves its kernel module untested; "+
			"add --userspace-only to accept that", pattern)
	case len(o.Versions) == 0:
		return "", fmt.Errorf("%s is %w, and nor is any other version; 'gpusoak fleet' lists the hosts", pattern, ErrNotOffered)
	}
	return "", fmt.Errorf("%s is %w; the choice is %s", pattern, ErrNotOffered, strings.Join(o.Versions, ", "))
}

// Between lists the versions from one on offer to another, in either direction.
func (o Offer) Between(from, to string) []string {
	i, j := slices.Index(o.Versions, from), slices.Index(o.Versions, to)
	between := slices.Clone(o.Versions[min(i, j) : max(i, j)+1])
	if i > j {
		slices.Reverse(between)
	}
	return between
}
