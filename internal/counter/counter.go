// Package counter names what gpusoak measures. Meters fill these counters, the samples file has a
// column for each, and the judge gives each a verdict.
package counter

import (
	"slices"
	"strings"

	"github.com/gpusoak/gpusoak/internal/units"
)

// Scope says who can move a counter, and so who can be blamed for its growth.
type Scope string

// The scopes, narrowest first.
const (
	Process Scope = "process" // only the load
	GPU     Scope = "gpu"     // any process on the GPU
	Host    Scope = "host"    // anything on the machine
)

// Resource is what runs out when a counter keeps growing.
type Resource string

// The resources whose room a soak records.
const (
	HostMemory   Resource = "host_memory"
	DeviceMemory Resource = "device_memory"
	BAR1         Resource = "bar1"
	Descriptors  Resource = "descriptors"
	MapCount     Resource = "mappings"
	Tasks        Resource = "threads"
	AddressSpace Resource = "address_space"
	Handles      Resource = "handles"
)

// Units of counters.
const (
	Bytes = "bytes"
	Pages = "pages"
	Count = "count"
)

// Counter names, as they appear in samples files, reports and budgets.
const (
	DeviceUsed         = "device_used"
	DeviceProcess      = "device_process"
	BAR1Used           = "bar1_used"
	HeapInUse          = "heap_in_use"
	RSS                = "rss"
	RSSAnon            = "rss_anon"
	Virtual            = "virtual"
	SlabUnreclaimable  = "slab_unreclaimable"
	VmallocUsed        = "vmalloc_used"
	SystemUnattributed = "system_unattributed"
	SystemAvailable    = "system_available"
	PinnedPages        = "pinned_pages"
	Threads            = "threads"
	FDs                = "fds"
	Mappings           = "mappings"
	HandlesFree        = "handles_free" // counted only before and after a soak, and only if its scenario has a table
)

// Gauge names. A gauge is recorded beside the counters but is never a leak.
const (
	Neighbours  = "neighbours"    // other processes on the GPU
	Temperature = "temperature_c" // degrees Celsius
	Power       = "power_w"       // watts
	SMClock     = "sm_clock_mhz"
	MemoryClock = "memory_clock_mhz"
	Throttle    = "throttle_reasons" // NVML's bit mask
)

// Counter describes one quantity that can leak.
type Counter struct {
	Name     string
	Noun     string // completes "leaks 402 B/iteration of …"
	Unit     string
	Scope    Scope
	Resource Resource
	Falls    bool // a leak lowers it
}

// Metered lists the counters that are read at every sample.
var Metered = []Counter{
	{Name: DeviceUsed, Noun: "device memory", Unit: Bytes, Scope: GPU, Resource: DeviceMemory},
	{Name: DeviceProcess, Noun: "device memory", Unit: Bytes, Scope: Process, Resource: DeviceMemory},
	{Name: BAR1Used, Noun: "BAR1 memory", Unit: Bytes, Scope: GPU, Resource: BAR1},
	{Name: HeapInUse, Noun: "heap", Unit: Bytes, Scope: Process, Resource: HostMemory},
	{Name: RSS, Noun: "resident memory", Unit: Bytes, Scope: Process, Resource: HostMemory},
	{Name: RSSAnon, Noun: "anonymous memory", Unit: Bytes, Scope: Process, Resource: HostMemory},
	{Name: Virtual, Noun: "address space", Unit: Bytes, Scope: Process, Resource: AddressSpace},
	{Name: SlabUnreclaimable, Noun: "kernel memory", Unit: Bytes, Scope: Host, Resource: HostMemory},
	{Name: VmallocUsed, Noun: "kernel vmalloc memory", Unit: Bytes, Scope: Host, Resource: HostMemory},
	{Name: SystemUnattributed, Noun: "memory charged to no process", Unit: Bytes, Scope: Host, Resource: HostMemory},
	{Name: SystemAvailable, Noun: "the host's available memory", Unit: Bytes, Scope: Host, Resource: HostMemory, Falls: true},
	{Name: PinnedPages, Noun: "pinned memory", Unit: Pages, Scope: Host, Resource: HostMemory},
	{Name: Threads, Noun: "threads", Unit: Count, Scope: Process, Resource: Tasks},
	{Name: FDs, Noun: "descriptors", Unit: Count, Scope: Process, Resource: Descriptors},
	{Name: Mappings, Noun: "memory mappings", Unit: Count, Scope: Process, Resource: MapCount},
}

// All lists the counters in the order of the samples file's columns.
var All = append(slices.Clip(Metered), Counter{Name: HandlesFree, Noun: "handles", Unit: Count, Scope: Process, Resource: Handles, Falls: true})

// Gauges lists the gauges in the order of the samples file's columns.
var Gauges = []string{Neighbours, Temperature, Power, SMClock, MemoryClock, Throttle}

// Named finds a counter by name.
func Named(name string) (Counter, bool) {
	for _, c := range All {
		if c.Name == name {
			return c, true
		}
	}
	return Counter{}, false
}

// Names lists the counters' names.
func Names() []string {
	names := make([]string, len(All))
	for i, c := range All {
		names[i] = c.Name
	}
	return names
}

// ProgramPrefix begins the name of a counter that a program reports of itself.
const ProgramPrefix = "program_"

// OfProgram describes such a counter. It is in bytes, unless its name ends in _count.
func OfProgram(name string) (Counter, bool) {
	own, ok := strings.CutPrefix(name, ProgramPrefix)
	c := Counter{Name: name, Noun: "its own counter " + own, Unit: Bytes, Scope: Process}
	if strings.HasSuffix(name, "_count") {
		c.Unit = Count
	}
	return c, ok
}

// Amount writes a value of a counter. It leaves out any unit that the counter's name already says.
func Amount(unit string, v float64) string {
	if unit == Bytes {
		return units.Bytes(v)
	}
	return units.Number(v)
}
