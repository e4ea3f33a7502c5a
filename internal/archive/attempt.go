package archive

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"path"
	"strconv"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/gpusoak/gpusoak/internal/store"
)

// The files of an attempt, besides its samples.
const (
	SpecFile        = "spec.json"
	EnvironmentFile = "environment.json"
	LogFile         = "load.log"
	ResultFile      = "result.json"
)

const cells = "cells"

// AttemptPath is the key of an attempt's folder, as result.Attempt records it. It names the run, so the
// methods that take one also reach the attempts that a rerun took over from an earlier run.
func (r Run) AttemptPath(cellID string, number int) string {
	return r.key(cells, cellID, "attempt-"+strconv.Itoa(number))
}

// PutAttemptFile writes one of an attempt's files.
func (r Run) PutAttemptFile(ctx context.Context, attemptPath, file string, data []byte) error {
	return r.Store.Put(ctx, attemptPath+"/"+file, data)
}

// AttemptFile reads one of an attempt's files.
func (r Run) AttemptFile(ctx context.Context, attemptPath, file string) ([]byte, error) {
	return r.Store.Get(ctx, attemptPath+"/"+file)
}

func chunkFile(n int) string { return fmt.Sprintf("samples-%06d.csv", n) }

// PutChunk writes the nth piece of an attempt's samples file, counted from 1.
func (r Run) PutChunk(ctx context.Context, attemptPath string, n int, data []byte) error {
	return r.PutAttemptFile(ctx, attemptPath, chunkFile(n), data)
}

// Samples joins an attempt's chunks into its samples file. With no chunk at all the error is
// store.ErrNotFound; a gap is store.ErrUnreadable, because a slope across it could be wrong.
func (r Run) Samples(ctx context.Context, attemptPath string) ([]byte, error) {
	count, err := r.countChunks(ctx, attemptPath)
	if err != nil {
		return nil, err
	}
	chunks := make([][]byte, count)
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(16)
	for i := range chunks {
		group.Go(func() (err error) {
			chunks[i], err = r.AttemptFile(ctx, attemptPath, chunkFile(i+1))
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	return bytes.Join(chunks, nil), nil
}

func (r Run) countChunks(ctx context.Context, attemptPath string) (int, error) {
	keys, err := r.Store.List(ctx, attemptPath)
	if err != nil {
		return 0, err
	}
	chunks := map[string]bool{}
	for _, key := range keys {
		if file := path.Base(key); strings.HasPrefix(file, "samples-") && path.Ext(file) == ".csv" {
			chunks[file] = true
		}
	}
	where := store.Where(r.Store, attemptPath)
	if len(chunks) == 0 {
		return 0, fmt.Errorf("the samples of %s are %w", where, store.ErrNotFound)
	}
	for n := 1; n <= len(chunks); n++ {
		if !chunks[chunkFile(n)] {
			return 0, fmt.Errorf("the samples of %s are %w: %s is missing", where, store.ErrUnreadable, chunkFile(n))
		}
	}
	return len(chunks), nil
}

// Uploaded says how much of an attempt's samples file the store has, so that an upload can go on from there.
func (r Run) Uploaded(ctx context.Context, attemptPath string) (chunks int, size int64, err error) {
	if chunks, err = r.countChunks(ctx, attemptPath); errors.Is(err, store.ErrNotFound) {
		return 0, 0, nil
	} else if err != nil {
		return 0, 0, err
	}
	data, err := r.Samples(ctx, attemptPath)
	return chunks, int64(len(data)), err
}
