package judge

import (
	"math"

	"github.com/gpusoak/gpusoak/internal/counter"
)

const (
	kib      = 1 << 10
	mib      = 1 << 20
	pageSize = 4 * kib

	// wanderSeconds is the longest soak for which a host-wide counter's floor holds as it is.
	wanderSeconds = 60
)

// noise is what a counter does when nothing leaks.
type noise struct {
	floor   float64 // total growth that means nothing
	quantum float64 // the least it can move by
	wanders bool    // it drifts as a random walk does, so its floor grows with the root of time
	drift   float64 // growth per second that a clean loop has kept up for most of a minute
	lag     float64 // how much growth the kernel may hold back in one CPU's share of the counter
}

// The kernel adds a CPU's share to a counter when it reaches 125 pages, or after a second.
const foldPages, foldSeconds = 125, 1

var noises = map[string]noise{
	counter.DeviceUsed:         {floor: 6 * mib, quantum: 2 * mib},
	counter.DeviceProcess:      {floor: 6 * mib, quantum: 2 * mib},
	counter.BAR1Used:           {floor: 6 * mib, quantum: 2 * mib},
	counter.HeapInUse:          {floor: 256 * kib},
	counter.RSS:                {floor: 2 * mib, quantum: pageSize},
	counter.RSSAnon:            {floor: 2 * mib, quantum: pageSize},
	counter.Virtual:            {floor: 256 * mib, quantum: pageSize},
	counter.SlabUnreclaimable:  {floor: 8 * mib, quantum: pageSize, wanders: true, drift: 48 * kib, lag: foldPages * pageSize},
	counter.VmallocUsed:        {floor: 2 * mib, quantum: pageSize, wanders: true},
	counter.SystemUnattributed: {floor: 128 * mib, quantum: pageSize, wanders: true, lag: foldPages * pageSize},
	counter.SystemAvailable:    {floor: 128 * mib, quantum: pageSize, wanders: true, lag: foldPages * pageSize},
	counter.PinnedPages:        {floor: 512, quantum: 1, lag: foldPages},
	counter.Threads:            {floor: 8, quantum: 1},
	counter.FDs:                {floor: 8, quantum: 1},
	counter.HandlesFree:        {floor: 1024, quantum: 1},
	counter.Mappings:           {floor: 16, quantum: 1},
}

func (n noise) floorAfter(seconds float64) float64 {
	if n.wanders && seconds > wanderSeconds {
		return n.floor * math.Sqrt(seconds/wanderSeconds)
	}
	return n.floor
}

// Floor is the growth of a counter that means nothing in a soak of that length.
func Floor(name string, seconds float64) float64 { return noises[name].floorAfter(seconds) }
