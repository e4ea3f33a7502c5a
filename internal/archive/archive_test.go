package archive

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/gpusoak/gpusoak/internal/cell"
	"github.com/gpusoak/gpusoak/internal/result"
	"github.com/gpusoak/gpusoak/internal/store"
)

func check(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

func same[T any](t *testing.T, want T) func(T, error) {
	return func(got T, err error) {
		t.Helper()
		check(t, err)
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("-want +got:\n%s", diff)
		}
	}
}

func newRun(t *testing.T) Run {
	s, err := store.Open(t.Context(), t.TempDir())
	check(t, err)
	return Run{s, "r"}
}

func TestLayoutAndRoundTrips(t *testing.T) {
	ctx, r := t.Context(), newRun(t)
	c := result.Cell{Cell: cell.Cell{ID: "c", Params: cell.Params{"n": "8"}}, Verdict: result.Leak}
	report, attempt := &result.Report{SchemaVersion: 1, Cells: []result.Cell{c}}, r.AttemptPath("c", 2)
	check(t,
		r.PutPlan(ctx, c.Cell), r.PutReport(ctx, report), r.PutFile(ctx, HTMLFile, []byte("<p>")), r.PutResult(ctx, c),
		r.PutChunk(ctx, attempt, 2, []byte("1\n")), r.PutChunk(ctx, attempt, 1, []byte("seconds\n0\n")), r.PutAttemptFile(ctx, attempt, LogFile, nil),
		r.PutBatch(ctx, 0, "h", 1, []cell.Cell{c.Cell}), r.MarkDown(ctx, "ab", "h"), r.MarkDown(ctx, "ab", "h"),
		r.PutProgress(ctx, "h", "c", result.Progress{Cell: "c"}), r.PutProgress(ctx, "h", "d", result.Progress{Cell: "d"}), r.DeleteProgress(ctx, "h", "d"))
	same(t, []string{
		"runs/r/batches/0/h-1.json",
		"runs/r/cells/c/attempt-2/load.log",
		"runs/r/cells/c/attempt-2/samples-000001.csv",
		"runs/r/cells/c/attempt-2/samples-000002.csv",
		"runs/r/cells/c/result.json",
		"runs/r/downs/ab/h",
		"runs/r/plan.json",
		"runs/r/progress/h/c.json",
		"runs/r/report.html",
		"runs/r/report.json",
	})(r.Store.List(ctx, ""))

	var planned cell.Cell
	err := r.Plan(ctx, &planned)
	same(t, c.Cell)(planned, err)
	same(t, report)(r.Report(ctx))
	same(t, []byte("<p>"))(r.File(ctx, HTMLFile))
	same(t, c)(r.Result(ctx, "c"))
	same(t, []byte("seconds\n0\n1\n"))(r.Samples(ctx, attempt))
	same(t, []cell.Cell{c.Cell})(r.Batch(ctx, 0, "h", 1))
	same(t, []string{"h"})(r.Downs(ctx, "ab"))
	same(t, []result.Progress{{Cell: "c"}})(r.Progress(ctx))
}

func TestResultsNameWhatTheyLeaveOut(t *testing.T) {
	ctx, r := t.Context(), newRun(t)
	check(t,
		r.PutResult(ctx, result.Cell{Cell: cell.Cell{ID: "done"}}),
		r.PutChunk(ctx, r.AttemptPath("running", 1), 1, nil),
		r.Store.Put(ctx, "runs/r/cells/newer/result.json", []byte(`{"schema_version": 2}`)))
	results, err := r.Results(ctx)
	if len(results) != 1 || !errors.Is(err, store.ErrUnreadable) || !strings.Contains(err.Error(), "cells/newer") {
		t.Errorf("%+v, %v", results, err)
	}
}

func TestSamplesWithAGapAreRefused(t *testing.T) {
	ctx, r := t.Context(), newRun(t)
	attempt := r.AttemptPath("c", 1)
	if _, err := r.Samples(ctx, attempt); !errors.Is(err, store.ErrNotFound) {
		t.Errorf("no chunk gave %v", err)
	}
	check(t, r.PutChunk(ctx, attempt, 1, nil), r.PutChunk(ctx, attempt, 3, nil))
	if _, err := r.Samples(ctx, attempt); !strings.Contains(fmt.Sprint(err), "samples-000002.csv is missing") {
		t.Errorf("a gap gave %v", err)
	}
}

func TestNoNameLeavesItsFolder(t *testing.T) {
	ctx, r := t.Context(), newRun(t)
	for _, name := range []string{"", "..", "../x", "a/b"} {
		for _, err := range []error{
			Run{r.Store, name}.PutPlan(ctx, 1), r.PutFile(ctx, name, nil), r.PutResult(ctx, result.Cell{Cell: cell.Cell{ID: name}}),
			r.PutChunk(ctx, r.AttemptPath(name, 1), 1, nil), r.PutBatch(ctx, 0, name, 0, nil), r.MarkDown(ctx, "ab", name), r.PutProgress(ctx, "h", name, result.Progress{}),
		} {
			if err == nil {
				t.Errorf("%q was taken", name)
			}
		}
	}
}

func TestResolve(t *testing.T) {
	ctx, s := t.Context(), newRun(t).Store
	if _, err := Resolve(ctx, s, "latest"); !errors.Is(err, store.ErrNotFound) {
		t.Errorf("an empty store gave %v", err)
	}
	for _, id := range []string{"20260301-220000-a", "20260301-220000-ab", "20260402-220000-c", "copied"} {
		check(t, Run{s, id}.PutPlan(ctx, 1))
	}
	for wanted, want := range map[string]string{
		"latest": "20260402-220000-c<nil>", "20260301-220000-a": "20260301-220000-a<nil>", "202604": "20260402-220000-c<nil>",
		"202603": "begins 2 runs", "2025": "has 4 runs, most recently", "": "not in the store",
	} {
		if run, err := Resolve(ctx, s, wanted); !strings.Contains(run.ID+fmt.Sprint(err), want) {
			t.Errorf("%q gave %q, %v", wanted, run.ID, err)
		}
	}
}
