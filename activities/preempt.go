package activities

import (
	"context"
	"encoding/json"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/gpusoak/gpusoak/internal/archive"
	"github.com/gpusoak/gpusoak/internal/soak"
	"github.com/gpusoak/gpusoak/internal/spool"
	"github.com/gpusoak/gpusoak/internal/wait"
)

// preempted is the reason that Vacate leaves in a spool.
const preempted = "its worker was preempted"

// Vacate ends every soak and uploads it, for a worker that is about to be taken away together with them.
// It marks all the spools first. If there is no time for more, the next worker then knows that they
// yielded, even if the host has been restarted since.
func (h *Host) Vacate(ctx context.Context) {
	for pause := pollEvery; ; pause = min(2*pause, 2*time.Second) {
		left := slices.DeleteFunc(h.allSpools(), func(dir spool.Dir) bool { return !dir.Has(spool.Spec) })
		for _, dir := range left {
			_ = dir.RequestStop(preempted) // it may just have been uploaded and removed
		}
		// The pause lets the activities that followed them detach.
		if len(left) == 0 || wait.For(ctx, pause) != nil {
			return
		}
		h.Sweep(ctx)
	}
}

func (f *follower) vacated() bool { return f.dir.StopRequested() == preempted }

// rebootFollowed reports whether the host started again soon after the soak's last sign of life. A soak that
// was killed long before the restart did not cause it.
func (f *follower) rebootFollowed() bool {
	const longestReboot = 20 * time.Minute
	var system unix.Sysinfo_t
	return unix.Sysinfo(&system) == nil && f.dir.Unclaimed() < time.Duration(system.Uptime)*time.Second+longestReboot
}

// storedSpec is an attempt's spec in the store. It tells other workers what to make of its host's silence.
type storedSpec struct {
	soak.Spec
	Preemptible bool `json:"preemptible,omitempty"`
}

func wasPreemptible(ctx context.Context, run archive.Run, path string) (bool, error) {
	var spec storedSpec
	data, err := run.AttemptFile(ctx, path, archive.SpecFile)
	return err == nil && json.Unmarshal(data, &spec) == nil && spec.Preemptible, err
}
