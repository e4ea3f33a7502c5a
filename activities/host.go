package activities

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/gpusoak/gpusoak/internal/fleet"
	"github.com/gpusoak/gpusoak/internal/flow"
	"github.com/gpusoak/gpusoak/internal/metrics"
	"github.com/gpusoak/gpusoak/internal/result"
	"github.com/gpusoak/gpusoak/internal/soak"
	"github.com/gpusoak/gpusoak/internal/spool"
	"github.com/gpusoak/gpusoak/internal/store"
	"github.com/gpusoak/gpusoak/internal/units"
	"github.com/gpusoak/gpusoak/internal/wait"
)

// Host is the activities of one machine.
type Host struct {
	Store     store.Store
	StoreID   string
	Settings  soak.Settings
	Unclaimed units.Seconds // how long a soak goes on with no worker following it
	// Preemptible says that the worker may be taken away at any time, and its soaks with it.
	Preemptible bool
	// Start begins the soak that the spool describes, and hands it the spool's lock.
	Start func(dir spool.Dir, lock *os.File) error
	// Describe says what the host offers at this moment.
	Describe func(context.Context, soak.Settings) fleet.Host
	Metrics  *metrics.Worker
	Logger   *slog.Logger

	mu       sync.Mutex
	followed map[spool.Dir]bool
	running  map[string]string    // by GPU, as RUN/CELL
	tested   map[string]time.Time // by GPU
}

// Register adds the activities to a worker of the host's own queue.
func (h *Host) Register(r Registry) {
	register(r, map[string]any{
		flow.SoakActivity:      h.soak,
		flow.StopActivity:      h.stop,
		flow.BorrowActivity:    h.borrow,
		flow.InstallActivity:   h.install,
		flow.ReproduceActivity: h.reproduce,
	})
}

// Annotate adds to the host's notice what each GPU is running and when it was last tested.
func (h *Host) Annotate(notice *fleet.Host) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for i := range notice.GPUs {
		gpu := &notice.GPUs[i]
		gpu.Running = h.running[gpu.UUID]
		if h.tested[gpu.UUID].After(gpu.LastTested) {
			gpu.LastTested = h.tested[gpu.UUID]
		}
	}
}

func (h *Host) spools() string {
	return filepath.Join(h.Settings.Home, "spool", h.StoreID, h.Settings.Host)
}

func (h *Host) allSpools() (dirs []spool.Dir) {
	entries, _ := os.ReadDir(h.spools()) // there may be none yet
	for _, entry := range entries {
		dirs = append(dirs, spool.Dir(filepath.Join(h.spools(), entry.Name())))
	}
	return dirs
}

// spoolOf is the same for every try of the activity, because the workflow numbers the attempts.
func (h *Host) spoolOf(job flow.Job) (spool.Dir, error) {
	if err := errors.Join(store.CheckName(job.Run.ID), store.CheckName(job.Cell.ID)); err != nil {
		return "", final(err)
	}
	return spool.Dir(filepath.Join(h.spools(), fmt.Sprintf("%s+%s+%d", job.Run.ID, job.Cell.ID, job.Attempt))), nil
}

// soak starts the attempt, or attaches to it if it is under way, and follows it to its end. When the
// context is cancelled it only detaches, since a timeout, an outage and a shutdown all cancel it.
func (h *Host) soak(ctx context.Context, job flow.Job) (result.Attempt, error) {
	dir, err := h.spoolOf(job)
	if err != nil {
		return result.Attempt{}, err
	}
	defer heartbeat(ctx, func() { _ = dir.Claim() })() // fails only while there is no soak to claim
	for !h.adopt(dir) {
		if err := wait.For(ctx, pollEvery); err != nil {
			return result.Attempt{}, err
		}
	}
	defer h.abandon(dir)

	f := h.newFollower(dir, h.specOf(job))
	if !dir.Has(spool.Spec) {
		if made, over, err := f.begin(ctx); over || err != nil {
			return made, err
		}
	}
	return f.follow(ctx)
}

// stop really ends the attempt, and then does as soak does.
func (h *Host) stop(ctx context.Context, job flow.Job) (result.Attempt, error) {
	dir, err := h.spoolOf(job)
	if err != nil {
		return result.Attempt{}, err
	}
	// A disk too full for the request is too full for a soak to begin, or to last.
	if err := errors.Join(os.MkdirAll(string(dir), 0o700), dir.RequestStop("the run was cancelled")); err != nil && dir.InUse() {
		return result.Attempt{}, fmt.Errorf("stopping the soak: %w", err)
	}
	return h.soak(ctx, job)
}

func (h *Host) specOf(job flow.Job) soak.Spec {
	return soak.Spec{
		SchemaVersion: result.SchemaVersion, RunID: job.Run.ID, Cell: job.Cell, Attempt: job.Attempt, Boot: soak.BootID(),
		Deadline: job.Run.Deadline, Wait: job.Run.GPUWait, Unclaimed: h.Unclaimed, Settings: h.Settings,
	}
}

// adopt makes the caller the spool's one follower. A try that timed out may not know it yet.
func (h *Host) adopt(dir spool.Dir) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.followed == nil {
		h.followed, h.running, h.tested = map[spool.Dir]bool{}, map[string]string{}, map[string]time.Time{}
	}
	taken := h.followed[dir]
	h.followed[dir] = true
	return !taken
}

func (h *Host) abandon(dir spool.Dir) {
	h.mu.Lock()
	defer h.mu.Unlock()
	delete(h.followed, dir)
}

// Sweep looks after the soaks that nobody follows, as when this host was given up for dead and has come
// back. It stops those whose runs have moved on, and uploads and removes those that have ended.
func (h *Host) Sweep(ctx context.Context) {
	for _, dir := range h.allSpools() {
		if !h.adopt(dir) {
			continue
		}
		if spec := (soak.Spec{}); dir.Read(spool.Spec, &spec) == nil {
			if err := h.newFollower(dir, spec).sweep(ctx); err != nil && ctx.Err() == nil {
				h.Logger.Warn("a spool could not be uploaded yet", "spool", dir, "error", err)
			}
		}
		h.abandon(dir)
	}
}

func (f *follower) sweep(ctx context.Context) error {
	if f.dir.InUse() {
		if over, err := f.givenUp(ctx); err != nil || !over {
			return err
		}
		if err := f.dir.RequestStop("its run had given it up"); err != nil {
			return err
		}
	}
	_, err := f.follow(ctx)
	return err
}

// givenUp reports whether the attempt's cell has a result or a later attempt.
func (f *follower) givenUp(ctx context.Context) (bool, error) {
	if _, err := f.run.Result(ctx, f.spec.Cell.ID); !errors.Is(err, store.ErrNotFound) {
		return err == nil, err
	}
	return began(ctx, f.run, f.run.AttemptPath(f.spec.Cell.ID, f.spec.Attempt+1))
}
