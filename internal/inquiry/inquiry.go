// Package inquiry joins the comparison of versions to the store: it reads the runs of a qualification or a
// bisection, and files the answer. Workers and the command line share it.
package inquiry

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/gpusoak/gpusoak/internal/archive"
	"github.com/gpusoak/gpusoak/internal/flow"
	"github.com/gpusoak/gpusoak/internal/publish"
	"github.com/gpusoak/gpusoak/internal/qualify"
	"github.com/gpusoak/gpusoak/internal/result"
	"github.com/gpusoak/gpusoak/internal/store"
	"github.com/gpusoak/gpusoak/internal/ticket"
)

// ErrIncomparable marks runs that no decision can be made from.
var ErrIncomparable = errors.New("the runs cannot be compared")

// Decide makes the decision from the runs that q has so far.
func Decide(ctx context.Context, s store.Store, q flow.Qualification, now time.Time) (*result.Decision, error) {
	baseline, err := reportOf(ctx, s, q.Baseline.RunID)
	if err != nil {
		return nil, err
	}
	candidate := baseline
	if q.Candidate.RunID != q.Baseline.RunID {
		if candidate, err = reportOf(ctx, s, q.Candidate.RunID); err != nil {
			return nil, err
		}
	}
	d, err := qualify.Decide(qualify.Question{
		ID: q.ID, Matrix: q.Request.Matrix, UserspaceOnly: q.UserspaceOnly, Cancelled: q.Cancelled, Troubles: q.Troubles, Now: now.UTC(),
		Baseline:  qualify.Evidence{Driver: q.Baseline.Driver, Report: baseline},
		Candidate: qualify.Evidence{Driver: q.Candidate.Driver, Report: candidate},
	})
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrIncomparable, err)
	}
	d.Simulated = d.Simulated || q.Request.Scope.Simulated // even if nothing ran
	return d, nil
}

func reportOf(ctx context.Context, s store.Store, runID string) (*result.Report, error) {
	if runID == "" {
		return nil, nil
	}
	return archive.Run{Store: s, ID: runID}.Report(ctx)
}

// File keeps a decision in the store, with its Markdown and its page.
func File(ctx context.Context, s store.Store, d *result.Decision) error {
	to := archive.Decision{Store: s, ID: d.ID}
	var markdown bytes.Buffer
	if err := ticket.Markdown(&markdown, d); err != nil {
		return err
	}
	if err := to.PutFile(ctx, archive.DecisionMarkdownFile, markdown.Bytes()); err != nil {
		return err
	}
	return publish.Decision(ctx, to, d)
}
