// Package publish puts a finished run or decision in the store, with its page, and keeps the index of nights.
// The JSON is the result and the pages only show it, so no trouble with a page ever costs the JSON.
package publish

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"log/slog"
	"time"

	"github.com/gpusoak/gpusoak/internal/archive"
	"github.com/gpusoak/gpusoak/internal/result"
	"github.com/gpusoak/gpusoak/internal/webpage"
)

// A slow store must not keep a result from those who wait for it.
var inStore = webpage.Options{InStore: true, Patience: 3 * time.Minute}

// Run writes a run's page and then its report, which marks it as ended, and refreshes the index. It
// fails only if the report cannot be written. Doing it again is harmless.
func Run(ctx context.Context, run archive.Run, r *result.Report) error {
	tolerate(run.Location(archive.HTMLFile), func() error {
		return putPage(ctx, run.PutFile, archive.HTMLFile, func(w io.Writer) error { return webpage.Run(ctx, w, run, r, inStore) })
	})
	if err := run.PutReport(ctx, r); err != nil {
		return err
	}
	tolerate(indexFile, func() error { return index(ctx, run, r) })
	return nil
}

// Decision writes a qualification's page and then its decision, which marks it as ended. It fails
// only if the decision cannot be written.
func Decision(ctx context.Context, to archive.Decision, d *result.Decision) error {
	tolerate(to.Location(archive.DecisionHTMLFile), func() error {
		return putPage(ctx, to.PutFile, archive.DecisionHTMLFile, func(w io.Writer) error {
			return webpage.Decision(ctx, w, to.Store, d, inStore)
		})
	})
	return to.Put(ctx, d)
}

func putPage(ctx context.Context, put func(context.Context, string, []byte) error, name string, write func(io.Writer) error) error {
	var page bytes.Buffer
	if err := write(&page); err != nil {
		return fmt.Errorf("cannot draw it: %w", err)
	}
	return put(ctx, name, page.Bytes())
}

func tolerate(page string, write func() error) {
	if err := write(); err != nil {
		slog.Warn("a page was not written", "page", page, "error", err)
	}
}
