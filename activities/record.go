package activities

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/gpusoak/gpusoak/internal/archive"
	"github.com/gpusoak/gpusoak/internal/flow"
	"github.com/gpusoak/gpusoak/internal/result"
	"github.com/gpusoak/gpusoak/internal/samples"
	"github.com/gpusoak/gpusoak/internal/store"
	"github.com/gpusoak/gpusoak/internal/units"
)

// storedResult reads an attempt's result. It is nil if there is none.
func storedResult(ctx context.Context, run archive.Run, path string) (*result.Soak, error) {
	data, err := run.AttemptFile(ctx, path, archive.ResultFile)
	if errors.Is(err, store.ErrNotFound) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	var soak result.Soak
	if err := json.Unmarshal(data, &soak); err != nil || len(soak.Attempts) != 1 {
		return nil, final(fmt.Errorf("the result in %s is damaged", path))
	}
	return &soak, nil
}

// began reports whether a host ever took the attempt.
func began(ctx context.Context, run archive.Run, path string) (bool, error) {
	_, err := run.AttemptFile(ctx, path, archive.SpecFile)
	if errors.Is(err, store.ErrNotFound) {
		return false, nil
	}
	return err == nil, err
}

// lose says what the store knows of an attempt whose host takes no tasks. If the host has vanished under
// it, that counts against the combination.
func (c *Control) lose(ctx context.Context, job flow.Job) (flow.Loss, error) {
	run := c.archive(job.Run.ID)
	path := run.AttemptPath(job.Cell.ID, job.Attempt)
	if ended, err := storedResult(ctx, run, path); err != nil {
		return flow.Loss{}, err
	} else if ended != nil {
		return flow.Loss{Attempt: &ended.Attempts[0]}, nil
	}
	host, err := c.board().Host(ctx, job.Cell.Host)
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		return flow.Loss{}, err
	}
	loss := flow.Loss{Alive: !host.Stopped && (!silent(host, job.Run) || !c.Steady())}
	if taken, err := began(ctx, run, path); err != nil || !taken {
		return loss, err
	}

	loss.Attempt = &result.Attempt{
		Number: job.Attempt, Host: job.Cell.Host, GPUUUID: job.Cell.GPUUUID, Path: path,
		Verdict: result.Error, Ending: result.Absent, Reason: "the worker on " + job.Cell.Host + " left and did not come back",
	}
	if err := measure(ctx, run, loss.Attempt); err != nil || loss.Alive || host.Stopped {
		return loss, err
	}
	if waiting, err := stillWaited(ctx, run, job, loss.Attempt); err != nil || waiting {
		loss.Attempt.Reason = job.Cell.Host + " went silent before the soak had begun"
		return loss, err
	}
	loss.Attempt.Ending, loss.Attempt.Reason = result.HostDown, job.Cell.Host+" went silent during the soak"
	if doubt, err := wasPreemptible(ctx, run, path); err != nil || doubt {
		loss.Attempt.Reason += "; it may have been preempted without notice"
		return loss, err
	}
	return loss, run.MarkDown(ctx, job.Cell.Combination(), job.Cell.Host)
}

// stillWaited reports whether the attempt was last seen waiting for its GPU, and so cannot have harmed the host.
func stillWaited(ctx context.Context, run archive.Run, job flow.Job, a *result.Attempt) (bool, error) {
	if a.Seconds > 0 {
		return false, nil
	}
	running, err := run.Progress(ctx)
	return slices.ContainsFunc(running, func(p result.Progress) bool {
		return p.Cell == job.Cell.ID && p.Attempt == job.Attempt && p.WaitingFor != ""
	}), err
}

// measure says how far an attempt had come by its last uploaded sample.
func measure(ctx context.Context, run archive.Run, a *result.Attempt) error {
	data, err := run.Samples(ctx, a.Path)
	if err != nil && !errors.Is(err, store.ErrNotFound) && !errors.Is(err, store.ErrUnreadable) {
		return err
	}
	if table, err := samples.Read(bytes.NewReader(data)); err == nil && table.Len() > 0 {
		a.Seconds, a.Iterations = units.Seconds(table.Seconds[table.Len()-1]), int64(table.Iteration[table.Len()-1])
	}
	return nil
}

// record writes the cell's one result: its last attempt's measurements, and every attempt's fate.
func (c *Control) record(ctx context.Context, o flow.Outcome) error {
	run := c.archive(o.Run.ID)
	recorded := result.Cell{Cell: o.Cell}
	for _, attempt := range o.Attempts {
		if err := run.DeleteProgress(ctx, attempt.Host, o.Cell.ID); err != nil {
			return err
		}
	}
	if o.Attempts = withoutFalseStart(o.Attempts); len(o.Attempts) > 0 {
		attempt := o.Attempts[len(o.Attempts)-1]
		if last, err := storedResult(ctx, run, attempt.Path); err != nil {
			return err
		} else if last != nil {
			recorded = last.Cell
		}
		recorded.Verdict, recorded.Reason, recorded.Ending = attempt.Verdict, attempt.Reason, attempt.Ending
		recorded.Iterations = attempt.Iterations
	}
	if o.Verdict != "" {
		recorded.Verdict, recorded.Reason, recorded.Ending = o.Verdict, o.Reason, o.Ending
	}
	if o.Finding != nil {
		recorded.Findings = append([]result.Finding{*o.Finding}, recorded.Findings...)
	}
	recorded.Attempts = o.Attempts
	return run.PutResult(ctx, recorded)
}

// withoutFalseStart drops a last attempt that was stopped before it began, if it would hide what the one before
// it had measured when it was cut short. That happens when a job's processes are signalled and its run is then cancelled.
func withoutFalseStart(attempts []result.Attempt) []result.Attempt {
	if n := len(attempts); n > 1 && attempts[n-1].Ending == result.Stopped && attempts[n-1].Iterations == 0 &&
		attempts[n-2].Verdict == result.Inconclusive && attempts[n-2].Iterations > 0 {
		return attempts[:n-1]
	}
	return attempts
}
