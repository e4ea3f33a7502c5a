package archive

import (
	"context"
	"errors"
	"fmt"
	"strconv"

	"github.com/gpusoak/gpusoak/internal/cell"
	"github.com/gpusoak/gpusoak/internal/result"
	"github.com/gpusoak/gpusoak/internal/store"
)

const progress = "progress"

type batch struct {
	SchemaVersion int         `json:"schema_version"`
	Cells         []cell.Cell `json:"cells"`
}

func (r Run) batchKey(round int, host string, n int) string {
	return r.key("batches", strconv.Itoa(round), fmt.Sprintf("%s-%d.json", host, n))
}

// PutBatch writes the nth batch of a host's cells in one round of the run.
func (r Run) PutBatch(ctx context.Context, round int, host string, n int, cells []cell.Cell) error {
	return store.PutJSON(ctx, r.Store, r.batchKey(round, host, n), batch{result.SchemaVersion, cells})
}

// Batch reads what PutBatch wrote.
func (r Run) Batch(ctx context.Context, round int, host string, n int) ([]cell.Cell, error) {
	var b batch
	err := store.GetJSON(ctx, r.Store, r.batchKey(round, host, n), &b)
	return b.Cells, err
}

// PutProgress says how a running cell is doing.
func (r Run) PutProgress(ctx context.Context, host, cellID string, p result.Progress) error {
	return store.PutJSON(ctx, r.Store, r.key(progress, host, cellID+".json"), p)
}

// DeleteProgress withdraws a cell's progress, if there is any.
func (r Run) DeleteProgress(ctx context.Context, host, cellID string) error {
	return r.Store.Delete(ctx, r.key(progress, host, cellID+".json"))
}

// Progress reads the progress of every running cell, by host and cell. What is unreadable is left out.
func (r Run) Progress(ctx context.Context) ([]result.Progress, error) {
	keys, err := r.Store.List(ctx, r.key(progress))
	if err != nil {
		return nil, err
	}
	all, err := readAll[result.Progress](ctx, r.Store, keys)
	if errors.Is(err, store.ErrUnreadable) {
		err = nil
	}
	return all, err
}
