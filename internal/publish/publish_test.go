package publish

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/gpusoak/gpusoak/internal/archive"
	"github.com/gpusoak/gpusoak/internal/cell"
	"github.com/gpusoak/gpusoak/internal/result"
	"github.com/gpusoak/gpusoak/internal/store"
)

// watched is a store that notes the files it is asked for, and refuses one of them.
type watched struct {
	store.Store
	refused string

	mutex sync.Mutex
	calls []string
}

func newStore(t *testing.T, refused string) *watched {
	s, err := store.Open(t.Context(), t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	return &watched{Store: s, refused: refused}
}

func (w *watched) note(verb, key string) error {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	if w.calls = append(w.calls, verb+" "+path.Base(key)); path.Base(key) == w.refused {
		return errors.New("refused")
	}
	return nil
}

func (w *watched) Put(ctx context.Context, key string, data []byte) error {
	if err := w.note("put", key); err != nil {
		return err
	}
	return w.Store.Put(ctx, key, data)
}

func (w *watched) Get(ctx context.Context, key string) ([]byte, error) {
	if err := w.note("get", key); err != nil {
		return nil, err
	}
	return w.Store.Get(ctx, key)
}

// ended gives the nth run, whose one cell has a damaged samples file.
func ended(t *testing.T, s *watched, n int) (archive.Run, *result.Report) {
	run := archive.Run{Store: s, ID: fmt.Sprintf("20260301-%06d-nightly", n)}
	c := result.Cell{Cell: cell.Cell{ID: "a"}, Verdict: result.Pass, Attempts: []result.Attempt{{Path: run.AttemptPath("a", 1)}}}
	c.Series = []result.Series{{Name: "rss"}}
	if err := (archive.Run{Store: s.Store, ID: run.ID}).PutChunk(t.Context(), c.Attempts[0].Path, 1, []byte("\x00\n")); err != nil {
		t.Error(err)
	}
	return run, &result.Report{RunID: run.ID, Verdict: result.Pass, Cells: []result.Cell{c}}
}

func TestOnlyTheReportItselfCanFail(t *testing.T) {
	for _, refused := range []string{"", "samples-000001.csv", archive.HTMLFile, nightFile, indexFile, archive.ReportFile} {
		s := newStore(t, refused)
		run, r := ended(t, s, 1)
		err := Run(t.Context(), run, r)
		if _, unread := run.Report(t.Context()); (err != nil) != (refused == archive.ReportFile) || (err != nil) != (unread != nil) {
			t.Errorf("with %q refused, publishing gave %v and reading gave %v", refused, err, unread)
		}
		if page := slices.Index(s.calls, "put report.html"); page < 0 || page > slices.Index(s.calls, "put report.json") {
			t.Errorf("with %q refused, the page is not first: %v", refused, s.calls)
		}
	}
}

func TestIndexHasEveryNightAndReadsNoReportTwice(t *testing.T) {
	s := newStore(t, "")
	old, r := ended(t, s, 0) // from before there was an index
	damaged, _ := ended(t, s, 1)
	if err := errors.Join(old.PutReport(t.Context(), r), damaged.PutFile(t.Context(), archive.ReportFile, []byte("{"))); err != nil {
		t.Fatal(err)
	}
	publish := func(n int) {
		run, r := ended(t, s, n)
		if n == 4 {
			r.PartOf = "a qualification"
		}
		if err := Run(t.Context(), run, r); err != nil {
			t.Error(err)
		}
	}
	var together sync.WaitGroup
	for n := 2; n < 5; n++ {
		together.Go(func() { publish(n) })
	}
	together.Wait()
	page, _ := s.Get(t.Context(), indexFile)
	for n := range 5 {
		if listed := strings.Contains(string(page), fmt.Sprintf("runs/20260301-%06d-nightly/report.html", n)); listed == (n == 1 || n == 4) {
			t.Errorf("run %d is listed: %v", n, listed)
		}
	}
	publish(1)
	s.calls = nil
	if publish(5); slices.Contains(s.calls, "get report.json") {
		t.Errorf("it read a report again: %v", s.calls)
	}
}

func TestDecisionIsStoredThoughItsRunsAreNot(t *testing.T) {
	s := newStore(t, "")
	d := &result.Decision{Decision: result.Undecided, Baseline: result.Side{RunID: "gone"}, Pairs: []result.Pair{{Outcome: result.Unresolved, BaselineCells: []string{"a"}}}}
	err := Decision(t.Context(), archive.Decision{Store: s, ID: "q"}, d)
	if want := []string{"put decision.html", "put decision.json"}; err != nil || !slices.Equal(s.calls[len(s.calls)-2:], want) {
		t.Errorf("%v after %v", err, s.calls)
	}
}
