package soak

import (
	"testing"

	"github.com/gpusoak/gpusoak/internal/counter"
	"github.com/gpusoak/gpusoak/internal/samples"
	"github.com/gpusoak/gpusoak/internal/spool"
)

func TestRecentRowsAreBoundedHoweverLongTheSoak(t *testing.T) {
	r, err := newRecorder(spool.Dir(t.TempDir()))
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = r.close() }()
	for row := range 5 * spanRows {
		values := map[string]float64{counter.RSS: float64(row)}
		if row > spanRows+7 { // which widens the header
			values[counter.ProgramPrefix+"late"] = 1
		}
		if err := r.add(samples.Sample{Seconds: float64(row), Phase: samples.Checkpoint, Values: values}); err != nil {
			t.Fatal(err)
		}
		if row%1000 != 0 {
			continue
		}
		table, err := r.recent()
		if err != nil {
			t.Fatal(err)
		}
		if n := table.Len(); n < min(row+1, spanRows) || n > 2*spanRows || table.Column(counter.RSS)[n-1] != float64(row) {
			t.Fatalf("after row %d it read %d", row, n)
		}
	}
}
