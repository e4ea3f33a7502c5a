// Package flow holds the names and the messages that workflows, activities and their clients share. All of
// it is recorded in histories, so nothing here is renamed. Messages carry keys and summaries, never samples.
package flow

import (
	"time"

	"github.com/gpusoak/gpusoak/internal/cell"
	"github.com/gpusoak/gpusoak/internal/fleet"
	"github.com/gpusoak/gpusoak/internal/matrix"
	"github.com/gpusoak/gpusoak/internal/result"
	"github.com/gpusoak/gpusoak/internal/units"
)

// Workflows.
const (
	RunWorkflow       = "Run"
	ScheduledWorkflow = "Scheduled"
	GroupWorkflow     = "Group"
	HostWorkflow      = "Host"
	CellWorkflow      = "Cell"
)

// Activities that need only the store, so any worker runs them.
const (
	PlanActivity   = "Plan"
	BatchActivity  = "Batch"
	PlaceActivity  = "Place"
	LoseActivity   = "Lose"
	RecordActivity = "Record"
	ReviewActivity = "Review"
	ReportActivity = "Report"
	NotifyActivity = "Notify"
)

// Activities of one host.
const (
	SoakActivity = "Soak"
	StopActivity = "Stop"
)

// Queue is the task queue of all workers on one store. With the store's ID in every queue's name, a worker
// on the wrong store is never given a task.
func Queue(storeID string) string { return "gpusoak/" + storeID }

// HostQueue is the task queue of one host.
func HostQueue(storeID, host string) string { return Queue(storeID) + "/" + host }

// Scope says which of a store's hosts a run can reach.
type Scope struct {
	Simulated bool   `json:"simulated,omitempty"`
	Only      string `json:"only,omitempty"` // the one host of an embedded server that no other can reach
}

// Has reports whether the host is in scope. Simulated and real hosts never mix.
func (s Scope) Has(h fleet.Host) bool {
	switch {
	case s.Simulated || h.Simulated:
		return s.Simulated == h.Simulated
	case s.Only != "":
		return h.Name == s.Only
	default:
		return !h.Standalone
	}
}

// Request asks for a run, of a matrix or of an earlier run's undecided cells.
type Request struct {
	StoreID     string         `json:"store_id"`
	Scope       Scope          `json:"scope"`
	Matrix      *matrix.Matrix `json:"matrix,omitempty"`
	RerunOf     string         `json:"rerun_of,omitempty"`
	HostTimeout units.Seconds  `json:"host_timeout_seconds"` // how long a host may be silent before its cells move
	Until       string         `json:"until,omitempty"`      // a time of day, as 06:00, by which to have ended
	TimeZone    string         `json:"time_zone,omitempty"`
	Due         time.Time      `json:"due,omitzero"` // when a schedule called for the run; Until is the next such time

	// The Run workflow fills these in.
	RunID   string    `json:"run_id,omitempty"`
	Started time.Time `json:"started,omitzero"`
}

// Run is what every part of a run knows of the whole.
type Run struct {
	ID          string        `json:"id"`
	StoreID     string        `json:"store_id"`
	Scope       Scope         `json:"scope"`
	Started     time.Time     `json:"started"`
	Deadline    time.Time     `json:"deadline,omitzero"`
	HostTimeout units.Seconds `json:"host_timeout_seconds"`
	HostWait    units.Seconds `json:"host_wait_seconds"` // for a host to turn up
	GPUWait     units.Seconds `json:"gpu_wait_seconds"`  // for someone else's work to leave a GPU
}

// Over reports whether the run's window has closed.
func (r Run) Over(now time.Time) bool { return !r.Deadline.IsZero() && !now.Before(r.Deadline) }

// Round is one pass over the fleet: first the plan's cells, then the reruns that their results call for.
type Round struct {
	Run    Run     `json:"run"`
	Number int     `json:"number"`
	Hosts  []Quota `json:"hosts,omitempty"`
}

// Quota is how much work a round has for one host or, if that is much, for one of its GPUs.
type Quota struct {
	Host    string `json:"host"`
	Batches int    `json:"batches"`
}

// Batch names some of a host's cells, which are kept in the store.
type Batch struct {
	Run    Run   `json:"run"`
	Round  int   `json:"round"`
	Quota  Quota `json:"load"`
	Number int   `json:"number"` // from 0
}

// Job is one cell of a run and, where it matters, one attempt at it.
type Job struct {
	Run     Run       `json:"run"`
	Cell    cell.Cell `json:"cell"`
	Attempt int       `json:"attempt,omitempty"`
}

// Seek asks where a cell can run now.
type Seek struct {
	Job
	Avoid []string `json:"avoid,omitempty"` // hosts and GPUs that it must not use
	Shun  []string `json:"shun,omitempty"`  // and those that it would rather not
}

// Placement answers a Seek with a GPU, or with why there is none.
type Placement struct {
	Cell   cell.Cell       `json:"cell"`
	Why    string          `json:"why,omitempty"`
	Since  time.Time       `json:"since,omitzero"`   // when it began to be so
	Halted *result.Finding `json:"halted,omitempty"` // the combination must not run again
}

// Loss is what is known of an attempt whose host has gone silent.
type Loss struct {
	Alive   bool            `json:"alive,omitempty"`   // the host still reports to the store
	Attempt *result.Attempt `json:"attempt,omitempty"` // nil if it never began
}

// Outcome is how a cell ended. Without a verdict of its own, its last attempt decides it.
type Outcome struct {
	Job
	Attempts []result.Attempt `json:"attempts,omitempty"`
	Verdict  result.Verdict   `json:"verdict,omitempty"`
	Ending   result.Ending    `json:"ending,omitempty"`
	Reason   string           `json:"reason,omitempty"`
	Finding  *result.Finding  `json:"finding,omitempty"`
}

// Closing asks for a run's report.
type Closing struct {
	Run       Run  `json:"run"`
	Cancelled bool `json:"cancelled,omitempty"`
}

// Summary is a Run workflow's result. The report is in the store.
type Summary struct {
	RunID   string         `json:"run_id"`
	Verdict result.Verdict `json:"verdict"`
	Reason  string         `json:"reason"`

	Cancelled bool `json:"cancelled,omitempty"`
}
