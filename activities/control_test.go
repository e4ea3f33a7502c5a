package activities

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/gpusoak/gpusoak/internal/archive"
	"github.com/gpusoak/gpusoak/internal/cell"
	"github.com/gpusoak/gpusoak/internal/fleet"
	"github.com/gpusoak/gpusoak/internal/flow"
	"github.com/gpusoak/gpusoak/internal/matrix"
	"github.com/gpusoak/gpusoak/internal/result"
	"github.com/gpusoak/gpusoak/internal/scenario"
	"github.com/gpusoak/gpusoak/internal/store"
	"github.com/gpusoak/gpusoak/internal/units"
)

func noError(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// controlOf gives a run that is an hour old, and its first attempt at a cell on host "a".
func controlOf(t *testing.T, steady bool) (*Control, flow.Job) {
	folder, err := store.Open(t.Context(), t.TempDir())
	noError(t, err)
	c := &Control{Store: folder, Catalog: scenario.Catalog{{Name: "loop"}}, Steady: func() bool { return steady }}
	noError(t, c.archive("run").PutFile(t.Context(), selectorFile, []byte("{}")))
	return c, flow.Job{
		Run:     flow.Run{ID: "run", Started: time.Now().Add(-time.Hour), HostTimeout: 60},
		Cell:    cell.Cell{ID: "cell", Scenario: "loop", Driver: "580.1", CUDA: "13.0", GPU: "H100", Host: "a", GPUUUID: "GPU-a"},
		Attempt: 1,
	}
}

func (c *Control) postAged(t *testing.T, host string, age time.Duration, stopped bool) {
	noError(t, c.board().Post(t.Context(), fleet.Host{
		Name: host, Seen: time.Now().Add(-age), Stopped: stopped, Driver: "580.1", Runtimes: []fleet.Runtime{{Version: "13.0"}},
		GPUs: []fleet.GPU{{UUID: "GPU-" + host, Name: "H100", Compute: "9.0"}},
	}))
}

func TestPlaceMovesACellOffASilentHost(t *testing.T) {
	for age, want := range map[time.Duration]string{time.Second: "a", 90 * time.Second: "b"} {
		c, job := controlOf(t, true)
		c.postAged(t, "a", age, false)
		c.postAged(t, "b", 0, false)
		if p, err := c.place(t.Context(), flow.Seek{Job: job}); err != nil || p.Why != "" || p.Cell.Host != want {
			t.Errorf("after %v of silence: %+v, %v", age, p, err)
		}
	}
}

func TestAStaleNoticeCountsOnlyIfTheStoreWasUp(t *testing.T) {
	c, job := controlOf(t, true)
	c.postAged(t, "a", 20*time.Minute, false)
	if p, err := c.place(t.Context(), flow.Seek{Job: job}); err != nil || p.Why == "" || time.Since(p.Since).Round(time.Minute) != 20*time.Minute {
		t.Errorf("the wait should count from the last notice: %+v, %v", p, err)
	}
	c.Steady = func() bool { return false }
	if p, err := c.place(t.Context(), flow.Seek{Job: job}); err == nil {
		t.Errorf("just after an outage it should ask again: %+v", p)
	}
}

func TestOnlyADeathUnderLoadCountsAgainstACombination(t *testing.T) {
	for name, c := range map[string]struct {
		age                              time.Duration
		stopped, outage, unbegun, waited bool
		alive                            bool
		ending                           result.Ending
	}{
		"it died":                {age: time.Hour, ending: result.HostDown},
		"it still reports":       {alive: true, ending: result.Absent},
		"it was shut down":       {age: time.Hour, stopped: true, ending: result.Absent},
		"the store was down":     {age: time.Hour, outage: true, alive: true, ending: result.Absent},
		"it never took the cell": {age: time.Hour, unbegun: true},
		"the soak only waited":   {age: time.Hour, waited: true, ending: result.Absent},
	} {
		t.Run(name, func(t *testing.T) {
			control, job := controlOf(t, !c.outage)
			control.postAged(t, "a", c.age, c.stopped)
			run := control.archive("run")
			if !c.unbegun {
				noError(t, run.PutAttemptFile(t.Context(), run.AttemptPath("cell", 1), archive.SpecFile, []byte("{}")))
			}
			if c.waited {
				noError(t, run.PutProgress(t.Context(), "a", "cell", result.Progress{Cell: "cell", Attempt: 1, WaitingFor: "the GPU"}))
			}
			loss, err := control.lose(t.Context(), job)
			noError(t, err)
			if loss.Alive != c.alive || (loss.Attempt == nil) != c.unbegun || loss.Attempt != nil && loss.Attempt.Ending != c.ending {
				t.Errorf("the loss is %+v: %+v", loss, loss.Attempt)
			}
			if downs, err := run.Downs(t.Context(), job.Cell.Combination()); err != nil || (len(downs) > 0) != (c.ending == result.HostDown) {
				t.Errorf("down are %v: %v", downs, err)
			}
		})
	}
}

func TestTheDeadlineIsTheFirstAfterTheRunWasDue(t *testing.T) {
	const hour = 3600
	for name, c := range map[string]struct {
		due, started string
		window, want units.Seconds
	}{
		"on time":              {"2026-01-10T22:00:00+01:00", "2026-01-10T22:00:00+01:00", 0, 8 * hour},
		"with a shorter one":   {"2026-01-10T22:00:00+01:00", "2026-01-10T22:00:00+01:00", hour, hour},
		"as the clocks change": {"2026-03-28T22:00:00+01:00", "2026-03-28T22:00:00+01:00", 0, 7 * hour},
		"late":                 {"2026-01-10T22:00:00+01:00", "2026-01-11T05:00:00+01:00", 0, hour},
		"too late":             {"2026-01-10T22:00:00+01:00", "2026-01-11T07:00:00+01:00", 0, 1},
	} {
		request := flow.Request{Matrix: &matrix.Matrix{Policy: matrix.Policy{Window: c.window}}, Until: "06:00", TimeZone: "Europe/Berlin"}
		noError(t, request.Due.UnmarshalText([]byte(c.due)))
		noError(t, request.Started.UnmarshalText([]byte(c.started)))
		if err := narrowWindow(request); err != nil || request.Matrix.Window != c.want {
			t.Errorf("%s: the window is %v, not %v: %v", name, request.Matrix.Window, c.want, err)
		}
	}
}

func TestNoBatchButAHostsOnlyOneMixesGPUs(t *testing.T) {
	var cells []cell.Cell
	for host, n := range map[string]int{"light": batchSize, "heavy": 4 * batchSize} {
		for i := range n {
			cells = append(cells, cell.Cell{ID: fmt.Sprint(host, i), Host: host, GPUUUID: fmt.Sprint("MIG-", host, "/", i%2)})
		}
	}
	c, job := controlOf(t, true)
	round, err := c.deal(t.Context(), flow.Round{Run: job.Run, Number: 1}, cells)
	noError(t, err)
	dealt := map[string]bool{}
	for _, load := range round.Hosts {
		for n := range load.Batches {
			batch, err := c.batch(t.Context(), flow.Batch{Run: job.Run, Round: 1, Quota: load, Number: n})
			noError(t, err)
			for _, one := range batch {
				if dealt[one.ID] = true; strings.HasPrefix(load.Host, "heavy") && one.GPUUUID != batch[0].GPUUUID {
					t.Fatalf("%s mixes GPUs", load.Host)
				}
			}
		}
	}
	if len(dealt) != len(cells) || len(round.Hosts) != 3 {
		t.Errorf("%d of %d cells are in %+v", len(dealt), len(cells), round.Hosts)
	}
}
