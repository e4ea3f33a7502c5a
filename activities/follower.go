package activities

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"time"

	"github.com/gpusoak/gpusoak/internal/archive"
	"github.com/gpusoak/gpusoak/internal/board"
	"github.com/gpusoak/gpusoak/internal/result"
	"github.com/gpusoak/gpusoak/internal/soak"
	"github.com/gpusoak/gpusoak/internal/spool"
	"github.com/gpusoak/gpusoak/internal/wait"
)

const pollEvery = 50 * time.Millisecond

// follower copies one attempt from its spool to the store.
type follower struct {
	*Host
	dir     spool.Dir
	spec    soak.Spec
	run     archive.Run
	path    string // of the attempt in the store
	samples uploader
	log     *slog.Logger
}

func (h *Host) newFollower(dir spool.Dir, spec soak.Spec) *follower {
	run := archive.Run{Store: h.Store, ID: spec.RunID}
	path := run.AttemptPath(spec.Cell.ID, spec.Attempt)
	return &follower{
		Host: h, dir: dir, spec: spec, run: run, path: path,
		samples: uploader{run: run, path: path, file: dir.Path(spool.Samples)},
		log:     h.Logger.With("run", spec.RunID, "cell", spec.Cell.ID, "attempt", spec.Attempt),
	}
}

// begin starts an attempt that has no spool, unless the store shows that it was started before.
func (f *follower) begin(ctx context.Context) (made result.Attempt, over bool, err error) {
	taken, err := began(ctx, f.run, f.path)
	if err != nil {
		return made, false, err
	}
	if taken {
		stored, err := storedResult(ctx, f.run, f.path)
		if err != nil {
			return made, false, err
		}
		if stored != nil {
			f.removeSpool()
			return stored.Attempts[0], true, nil
		}
		made, err = f.finish(ctx, soak.Salvage(f.dir, f.spec, result.RigFailed, "its spool on "+f.Settings.Host+" was lost"))
		return made, true, err
	}

	spec, err := json.Marshal(storedSpec{f.spec, f.Preemptible})
	if err == nil {
		err = f.run.PutAttemptFile(ctx, f.path, archive.SpecFile, spec)
	}
	if err != nil {
		return made, false, err
	}
	f.samples.known = true
	if err := f.start(); err != nil {
		reason := fmt.Sprintf("the soak cannot be started on %s: %v", f.Settings.Host, err)
		made, err = f.finish(ctx, soak.Salvage(f.dir, f.spec, result.RigFailed, reason))
		return made, true, err
	}
	f.log.Info("soak started", "title", f.spec.Cell.Title, "gpu", f.spec.Cell.GPUUUID)
	return made, false, nil
}

func (f *follower) start() error {
	lock, err := f.dir.Lock()
	if err != nil {
		return err
	}
	defer lock.Close()
	if err := f.dir.Write(spool.Spec, f.spec); err != nil {
		return err
	}
	return f.Start(f.dir, lock)
}

// follow uploads as the soak goes, and finishes the attempt once the soak has gone.
func (f *follower) follow(ctx context.Context) (result.Attempt, error) {
	if err := f.dir.Read(spool.Spec, &f.spec); err != nil {
		return result.Attempt{}, final(err)
	}
	defer f.show(nil)
	since := time.Now()
	for due := since.Add(time.Second); f.dir.InUse(); {
		if err := wait.For(ctx, pollEvery); err != nil {
			return result.Attempt{}, err
		}
		if time.Now().After(due) {
			if err := f.sync(ctx); err != nil && ctx.Err() == nil {
				f.Metrics.StoreFailed()
				f.log.Warn("the upload is delayed", "error", err)
			}
			// Often at first, when someone is watching, and in the end once a minute.
			due = time.Now().Add(min(max(time.Since(since)/10, time.Second), time.Minute))
		}
	}

	var outcome result.Soak
	if err := f.dir.Read(spool.Result, &outcome); err != nil || len(outcome.Attempts) != 1 {
		outcome = f.salvage()
	} else if outcome.Ending == result.Stopped && f.vacated() {
		outcome.Ending, outcome.Attempts[0].Ending = result.Yielded, result.Yielded
	}
	return f.finish(ctx, outcome)
}

func (f *follower) sync(ctx context.Context) error {
	var progress result.Progress
	hasProgress := f.dir.Read(spool.Progress, &progress) == nil
	if hasProgress {
		f.show(&progress)
	}
	if err := f.samples.upload(ctx); err != nil {
		return err
	}
	if hasProgress {
		if err := f.run.PutProgress(ctx, f.Settings.Host, f.spec.Cell.ID, progress); err != nil {
			return err
		}
	}
	finding, err := halted(ctx, f.run, f.spec.Cell)
	if finding != nil {
		err = f.dir.RequestStop("this combination " + finding.Summary)
	}
	return err
}

// show tells the host's notice and metrics what the GPU is doing for this attempt; nil is nothing any more.
func (f *follower) show(p *result.Progress) {
	gpu, name := f.spec.Cell.GPUUUID, f.spec.RunID+"/"+f.spec.Cell.ID
	f.mu.Lock()
	defer f.mu.Unlock()
	switch {
	case p != nil && p.WaitingFor == "":
		f.running[gpu] = name
		f.Metrics.Running(f.spec.Cell, p.Series)
	case f.running[gpu] == name:
		delete(f.running, gpu)
		f.Metrics.Idle(f.spec.Cell)
	}
}

// salvage makes a result for a soak that left none.
func (f *follower) salvage() result.Soak {
	if f.vacated() {
		return soak.Salvage(f.dir, f.spec, result.Yielded, preempted)
	}
	if f.spec.Boot != soak.BootID() && (!f.Preemptible || f.rebootFollowed()) {
		if last := (result.Progress{}); f.dir.Read(spool.Progress, &last) == nil && last.WaitingFor != "" && !f.dir.Has(spool.Samples) {
			return soak.Salvage(f.dir, f.spec, result.Absent, f.Settings.Host+" went down before the soak had begun")
		}
		return soak.Salvage(f.dir, f.spec, result.HostDown, f.Settings.Host+" went down during the soak")
	}
	said, _ := os.ReadFile(f.dir.Path(spool.SoakLog)) // it may have had no chance to say anything
	said, _, _ = bytes.Cut(bytes.TrimSpace(said), []byte("\n"))
	reason := fmt.Sprintf("the soak's process ended without a result: %.300s", cmp.Or(string(said), "it was killed, or its disk is full"))
	return soak.Salvage(f.dir, f.spec, result.RigFailed, reason)
}

// finish uploads what is left, and acts on the result. The result goes last and the spool after it, so
// that any failure on the way is cured by doing it all again.
func (f *follower) finish(ctx context.Context, outcome result.Soak) (result.Attempt, error) {
	made := &outcome.Attempts[0]
	made.Path = f.path
	if err := f.uploadAll(ctx, outcome); err != nil {
		f.Metrics.StoreFailed()
		return *made, err
	}
	f.removeSpool()
	f.Metrics.Ended(outcome.Cell)
	f.log.Info("soak ended", "verdict", made.Verdict, "ending", made.Ending, "reason", made.Reason)
	if made.Verdict != result.Error && made.Iterations > 0 {
		f.mu.Lock()
		f.tested[made.GPUUUID] = made.Ended
		f.mu.Unlock()
	}
	return *made, nil
}

func (f *follower) uploadAll(ctx context.Context, outcome result.Soak) error {
	if err := f.samples.upload(ctx); err != nil {
		return err
	}
	extras, _ := os.ReadDir(f.dir.Path(spool.Diagnostics)) // few attempts have any
	for _, extra := range extras {
		name := spool.Diagnostics + "/" + extra.Name()
		data, err := os.ReadFile(f.dir.Path(name))
		if err == nil {
			err = f.run.Store.Put(ctx, f.path+"/"+name, data)
		}
		if err != nil {
			return err
		}
	}
	for from, to := range map[string]string{spool.Environment: archive.EnvironmentFile, spool.LoadLog: archive.LogFile} {
		data, err := readEnds(f.dir.Path(from))
		if err == nil {
			err = f.run.PutAttemptFile(ctx, f.path, to, data)
		}
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	if err := f.actOn(ctx, outcome); err != nil {
		return err
	}
	data, err := json.Marshal(outcome)
	if err != nil {
		return final(err)
	}
	return f.run.PutAttemptFile(ctx, f.path, archive.ResultFile, data)
}

func (f *follower) actOn(ctx context.Context, outcome result.Soak) error {
	notices, host := board.In(f.Store), f.Settings.Host
	switch {
	case outcome.Ending == result.HostDown:
		return f.run.MarkDown(ctx, f.spec.Cell.Combination(), host)
	case outcome.Unfit == "":
		return nil
	case outcome.WholeHost:
		return notices.Drain(ctx, host, outcome.Unfit)
	default:
		return notices.TakeOut(ctx, host, f.spec.Cell.GPUUUID, outcome.Unfit)
	}
}

func (f *follower) removeSpool() {
	if err := os.RemoveAll(string(f.dir)); err != nil {
		f.log.Warn("the spool could not be removed", "error", err)
	}
}
