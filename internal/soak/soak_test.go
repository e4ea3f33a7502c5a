package soak

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/gpusoak/gpusoak/internal/cell"
	"github.com/gpusoak/gpusoak/internal/counter"
	"github.com/gpusoak/gpusoak/internal/lease"
	"github.com/gpusoak/gpusoak/internal/meter"
	"github.com/gpusoak/gpusoak/internal/result"
	"github.com/gpusoak/gpusoak/internal/samples"
	"github.com/gpusoak/gpusoak/internal/spool"
	"github.com/gpusoak/gpusoak/kernels"
)

const clean, defective = "5", "6" // drivers 900.5 and 900.6

func simSpec(t *testing.T, driver, name string, params cell.Params) Spec {
	t.Helper()
	s, err := kernels.Scenarios().Find(name)
	if err != nil && name != cell.ExecScenario {
		t.Fatal(err)
	}
	host := "sim-" + driver + "a"
	return Spec{
		Attempt: 1,
		Cell: cell.Cell{
			ID: name, Scenario: name, Params: s.WithDefaults(params), Duration: 3600,
			Driver: "900." + driver, CUDA: "13.0", GPU: "SIM-A", Host: host, GPUUUID: "GPU-" + host + "-0",
		},
		Settings: Settings{Host: host, Simulated: true, Home: t.TempDir(), HangTimeout: 120},
	}
}

func soakWith(ctx context.Context, t *testing.T, spec Spec, console Console) (result.Soak, spool.Dir) {
	t.Helper()
	dir := spool.Dir(t.TempDir())
	lock, err := dir.Lock()
	if err != nil {
		t.Fatal(err)
	}
	defer lock.Close()
	outcome, err := Run(ctx, dir, spec, console)
	if err != nil {
		t.Fatal(err)
	}
	return outcome, dir
}

func soakFor(t *testing.T, spec Spec, verdict result.Verdict, ending result.Ending, reason string) result.Soak {
	t.Helper()
	outcome, _ := soakWith(t.Context(), t, spec, Console{})
	expect(t, outcome, verdict, ending, reason)
	return outcome
}

func expect(t *testing.T, got result.Soak, verdict result.Verdict, ending result.Ending, reason string) {
	t.Helper()
	if got.Verdict != verdict || got.Ending != ending || !strings.Contains(got.Reason, reason) {
		t.Fatalf("got %s, %s, %q; want %s, %s, %q", got.Verdict, got.Ending, got.Reason, verdict, ending, reason)
	}
}

func near(got, want float64) bool { return got > 0.9*want && got < 1.1*want }

func TestEveryScenarioPassesOnACleanDriver(t *testing.T) {
	for _, s := range kernels.Scenarios() {
		t.Run(s.Name, func(t *testing.T) {
			got := soakFor(t, simSpec(t, clean, s.Name, nil), result.Pass, result.Completed, "no leak above")
			if got.Iterations != 10*s.MinIterations || len(got.Series) < len(counter.Metered) || len(got.Health.Series) != 4 {
				t.Errorf("%d iterations, %d series, health %+v", got.Iterations, len(got.Series), got.Health)
			}
		})
	}
}

func TestTheFiveFailuresNeedTheirConditions(t *testing.T) {
	for _, c := range []struct {
		scenario string
		params   cell.Params
		verdict  result.Verdict
		reason   string
	}{
		{"texture-loop", nil, result.Fault, "iteration 34,679: cudaCreateTextureObject returned error 2"},
		{"graph-churn", nil, result.Leak, "of device memory"},
		{"graph-churn", cell.Params{"threads": "1"}, result.Pass, ""},
		{"async-copy", nil, result.Leak, "of kernel memory"},
		{"async-copy", cell.Params{"direction": "h2d", "size": "4", "wait_every": "0"}, result.Leak, "of kernel memory"},
		{"async-copy", cell.Params{"direction": "d2h"}, result.Pass, ""},
		{"async-copy", cell.Params{"sync": "true"}, result.Pass, ""},
		{"eigen-loop", nil, result.Leak, "of device memory"},
		{"eigen-loop", cell.Params{"handle": "kept"}, result.Pass, ""},
		{"large-buffer", nil, result.Fault, "with device memory flat"},
		{"large-buffer", cell.Params{"size": "1000000"}, result.Pass, ""},
	} {
		got, _ := soakWith(t.Context(), t, simSpec(t, defective, c.scenario, c.params), Console{})
		if got.Verdict != c.verdict || !strings.Contains(got.Reason, c.reason) || c.verdict.IsFinding() != (len(got.Findings) == 1) {
			t.Errorf("%s %v: %s, %q, %d findings", c.scenario, c.params, got.Verdict, got.Reason, len(got.Findings))
		}
	}
}

func TestAFailedCallIsRecordedWithTheMomentOfFailure(t *testing.T) {
	f := soakFor(t, simSpec(t, defective, "texture-loop", nil), result.Fault, result.Faulted, "").Findings[0]
	if f.Call != "cudaCreateTextureObject" || f.Code != 2 || *f.Iteration != 34679 || *f.DeviceFree < 79<<30 || !*f.ResetCures {
		t.Errorf("%+v", f)
	}
}

func TestEveryDefaultPlantIsFoundAtItsSlope(t *testing.T) {
	counters := map[string]string{"host": counter.HeapInUse, "kernel": counter.SlabUnreclaimable, "device": counter.DeviceProcess, "descriptor": counter.FDs}
	for _, s := range kernels.Scenarios() {
		for _, plant := range s.Plants {
			spec := simSpec(t, clean, s.Name, nil)
			spec.Cell.Plant, spec.Cell.Duration = &cell.Plant{Kind: plant.Kind, Amount: plant.Default}, 8
			got, _ := soakWith(t.Context(), t, spec, Console{})
			if !got.Verdict.IsFinding() {
				t.Errorf("%s, %s: %s: %s", s.Name, plant.Kind, got.Verdict, got.Reason)
			} else if f, want := got.Findings[0], counters[plant.Kind]; want != "" && (f.Counter != want || !near(f.Slope.Value, plant.Default)) {
				t.Errorf("%s, %s of %v: %s", s.Name, plant.Kind, plant.Default, got.Reason)
			}
		}
	}
}

func TestOnlyLostMemoryIsHeldAfterExit(t *testing.T) {
	lost := soakFor(t, simSpec(t, defective, "async-copy", nil), result.Leak, result.Completed, "")
	returned := soakFor(t, simSpec(t, defective, "graph-churn", nil), result.Leak, result.Completed, "")
	if held := lost.HeldAfterExit[counter.SlabUnreclaimable]; !near(held, 240*float64(lost.Iterations)) {
		t.Errorf("%v of slab was held", held)
	}
	if held, read := returned.HeldAfterExit[counter.DeviceUsed]; held != 0 || !read {
		t.Errorf("%v of device memory was held", held)
	}
}

func TestAPlantEndsAtItsCap(t *testing.T) {
	spec := simSpec(t, clean, "async-copy", nil)
	spec.Cell.Plant = &cell.Plant{Kind: "host", Amount: 16 << 10}
	if got := soakFor(t, spec, result.Leak, result.PlantCap, "of heap"); got.Iterations*16<<10 > 1<<30 {
		t.Errorf("it went on for %d iterations", got.Iterations)
	}
	spec.Cell.Plant.Amount = 512 << 20
	soakFor(t, spec, result.Inconclusive, result.PlantCap, "cap of 1024 MiB")
}

func TestALeakStopsEarlyOnlyWhenAskedOrDangerous(t *testing.T) {
	spec := simSpec(t, defective, "async-copy", nil)
	spec.Cell.StopEarly = true
	if got := soakFor(t, spec, result.Leak, result.Leaking, "kernel memory"); got.Attempts[0].Seconds-got.Attempts[0].Rested > 5 {
		t.Errorf("it took %v", got.Attempts[0].Seconds)
	}
	spec = simSpec(t, clean, "async-copy", nil)
	spec.Cell.StopEarly = true
	soakFor(t, spec, result.Pass, result.Completed, "")

	spec = simSpec(t, defective, "async-copy", nil)
	spec.Cell.Plant = &cell.Plant{Kind: "host", Amount: 12 << 10}
	spec.Settings.MaxMemory = 64 << 30 // so that the plant's cap is past the guard
	got := soakFor(t, spec, result.Leak, result.Leaking, "")
	if share := float64(got.Iterations) * (12 << 10) / (128 << 30); share < 0.03 || share > 0.05 {
		t.Errorf("it was stopped at %.3f of the host", share)
	}
}

func TestGrowthInsideOneIterationIsARunawayHoweverEarlyItShows(t *testing.T) {
	spec := simSpec(t, defective, "large-buffer", nil)
	spec.Cell.StopEarly = true
	soakFor(t, spec, result.Fault, result.Faulted, "runs away")
}

func TestAnUndecidedSoakIsExtended(t *testing.T) {
	spec := simSpec(t, clean, "eigen-loop", nil)
	spec.Cell.Duration, spec.Cell.Budgets = 1, map[string]cell.Budget{counter.SlabUnreclaimable: {Amount: 1, Per: "iteration"}}
	short := soakFor(t, spec, result.Inconclusive, result.Completed, "")
	spec.Cell.ExtendTo = 30
	if long, _ := soakWith(t.Context(), t, spec, Console{}); !near(float64(long.Attempts[0].Seconds), 30) {
		t.Errorf("%v became %v", short.Attempts[0].Seconds, long.Attempts[0].Seconds)
	}
}

func TestInjectedFaults(t *testing.T) {
	for _, c := range []struct {
		fault   string
		verdict result.Verdict
		ending  result.Ending
		kind    result.Kind
		reason  string
	}{
		{"hang", result.Fault, result.Faulted, result.KindHang, "nothing was heard"},
		{"crash", result.Fault, result.Faulted, result.KindCrash, "SIGSEGV"},
		{"corrupt", result.Fault, result.Faulted, result.KindWrongResult, "wrong result"},
		{"xid119", result.Fault, result.Faulted, result.KindXid, "Xid 119 (class: driver)"},
		{"xid79", result.Fault, result.Faulted, result.KindHardware, "sick GPU"},
		{"xid63", result.Pass, result.Completed, "", ""},
		{"neighbour", result.Inconclusive, result.Yielded, "", "someone else's work"},
	} {
		t.Run(c.fault, func(t *testing.T) {
			t.Setenv("GPUSOAK_SIM_FAULT", c.fault+"@5000")
			spec := simSpec(t, clean, "async-copy", nil)
			if c.fault == "hang" {
				spec.Settings.HangTimeout = 3
			}
			got, dir := soakWith(t.Context(), t, spec, Console{})
			expect(t, got, c.verdict, c.ending, c.reason)
			if (c.kind == "") != (len(got.Findings) == 0) || c.kind != "" && got.Findings[0].Kind != c.kind {
				t.Errorf("findings: %+v", got.Findings)
			}
			if (got.Unfit != "") != (c.kind == result.KindHardware) || strings.HasPrefix(c.fault, "xid") != (len(got.Health.Xids) == 1) {
				t.Errorf("unfit %q, Xids %v", got.Unfit, got.Health.Xids)
			}
			if table, err := readSamples(dir); err != nil || table.Len() < 5 {
				t.Errorf("the samples were not kept: %v", err)
			}
			if pid, _ := syscall.Wait4(-1, nil, syscall.WNOHANG, nil); pid >= 0 {
				t.Error("the load is still there")
			}
		})
	}
}

func TestEveryScenarioChecksItsResults(t *testing.T) {
	t.Setenv("GPUSOAK_SIM_FAULT", "corrupt@20")
	for _, name := range kernels.Scenarios().Names() {
		soakFor(t, simSpec(t, clean, name, nil), result.Fault, result.Faulted, "wrong result")
	}
	soakFor(t, simSpec(t, clean, "async-copy", cell.Params{"wait_every": "0"}), result.Fault, result.Faulted, "wrong result")
}

func TestASoakThatIsCutShortNeverPasses(t *testing.T) {
	t.Setenv("GPUSOAK_SIM_REALTIME", "1")
	spec := simSpec(t, clean, "async-copy", nil)
	ctx, cancel := context.WithCancel(t.Context())
	got, _ := soakWith(ctx, t, spec, Console{Progress: func(p result.Progress) {
		if p.Iterations > 0 {
			cancel()
		}
	}})
	expect(t, got, result.Inconclusive, result.Stopped, "interrupted")

	spec.Deadline = time.Now().Add(time.Second)
	soakFor(t, spec, result.Inconclusive, result.Stopped, "window closed")
	spec.Deadline, spec.Unclaimed = time.Time{}, 0.5
	soakFor(t, spec, result.Inconclusive, result.Stopped, "no worker claimed it")
}

func TestRigTroubleIsAnError(t *testing.T) {
	spec := simSpec(t, clean, "async-copy", nil)
	spec.Cell.Driver = "900.4"
	soakFor(t, spec, result.Error, result.Misplaced, "does not have driver 900.4")
	soakFor(t, simSpec(t, clean, "large-buffer", cell.Params{"size": "999000000000"}), result.Error, result.RigFailed, "does not fit")
}

func TestAHostThatRunsLowIsAnErrorUnlessTheSamplesShowALeak(t *testing.T) {
	for driver, want := range map[string]result.Ending{clean: result.RigFailed, defective: result.Leaking} {
		spec := simSpec(t, driver, "graph-churn", nil)
		whole, dir := soakWith(t.Context(), t, spec, Console{})
		a := &attempt{Spec: spec, spool: dir, limits: limitsFor(*whole.Environment, spec.Settings), pace: pace{started: true}}
		reading := meter.NewReading()
		if reading.Room[counter.HostMemory] = 7 << 30; a.checkHostMemory(reading) != nil {
			t.Error("it stopped with over 5% of the host left")
		}
		reading.Room[counter.HostMemory] = 6 << 30
		if end := a.checkHostMemory(reading); end == nil || end.kind != want {
			t.Errorf("driver %s: %+v", driver, end)
		}
	}
}

func TestItWaitsForTheLeaseAndSuspectsASharedHost(t *testing.T) {
	spec := simSpec(t, defective, "async-copy", nil)
	hold := func(uuid string) *lease.Lease {
		held, err := lease.Open(filepath.Join(spec.Settings.Home, "sim", spec.Settings.Host), uuid, false)
		if waiting, tryErr := held.Try(); err != nil || tryErr != nil || waiting != "" {
			t.Fatal(err, tryErr, waiting)
		}
		return held
	}
	defer hold("the other GPU").Close()
	same, waited := hold(spec.Cell.GPUUUID), false
	got, _ := soakWith(t.Context(), t, spec, Console{Progress: func(p result.Progress) {
		if p.WaitingFor != "" && !waited {
			waited = same.Close() == nil
		}
	}})
	expect(t, got, result.Inconclusive, result.Completed, "")
	if !waited || !got.Attempts[0].Shared || !slices.ContainsFunc(got.Series, func(s result.Series) bool { return s.Suspect }) {
		t.Errorf("waited %v: %+v", waited, got.Attempts[0])
	}
}

func TestSalvageJudgesWhatWasLeftButNeverPasses(t *testing.T) {
	for driver, want := range map[string]result.Verdict{clean: result.Error, defective: result.Leak} {
		spec := simSpec(t, driver, "graph-churn", nil)
		whole, dir := soakWith(t.Context(), t, spec, Console{})
		if err := os.Remove(dir.Path(spool.Result)); err != nil {
			t.Fatal(err)
		}
		got := Salvage(dir, spec, result.HostDown, "gone")
		if got.Verdict != want || got.Iterations != whole.Iterations || got.Environment.KernelModule != spec.Cell.Driver {
			t.Errorf("%s: %s after %d iterations: %s", driver, got.Verdict, got.Iterations, got.Reason)
		}
	}
}

func TestRestsAreFewAndTheSameForAll(t *testing.T) {
	_, dir := soakWith(t.Context(), t, simSpec(t, clean, "texture-loop", nil), Console{})
	table, err := readSamples(dir)
	if err != nil {
		t.Fatal(err)
	}
	var rested float64
	for i, phase := range table.Phase {
		if phase == samples.Rest && table.Iteration[i] != table.Iteration[i-1] {
			t.Fatalf("row %d: the load ran during a rest", i)
		} else if phase == samples.Rest && table.Seconds[i] > 20 && table.Seconds[i] <= 80 {
			rested += table.Seconds[i] - table.Seconds[i-1]
		}
	}
	if share := rested / 60; share < 0.04 || share > 0.05 {
		t.Errorf("it rested for %.3f of the time", share)
	}

	for at := 1.7e9; at < 1.7e9+1000; at += 7 {
		begin, end := steady.next(at)
		if again, _ := steady.next(begin - 0.01); again != begin || end <= at || begin > at+2*steady.slot {
			t.Fatalf("at %f the next rest is from %f to %f, and later from %f", at, begin, end, again)
		}
	}
}

func TestReplayQuotesWhatAShellWouldSplit(t *testing.T) {
	spec := simSpec(t, clean, "async-copy", cell.Params{"sync": "true"})
	spec.Cell.GPU, spec.Cell.Plant = "NVIDIA H100", &cell.Plant{Kind: "host", Amount: 240}
	want := "gpusoak soak async-copy --param sync=true --plant host:240 --driver 900.5 --cuda 13.0 --gpu 'NVIDIA H100' --duration 1h --simulate"
	if got := spec.replay(); got != want {
		t.Error(got)
	}
	spec = Spec{Cell: cell.Cell{Scenario: cell.ExecScenario, Exec: &cell.Exec{Command: []string{"sh", "-c", "echo 'a b'"}}}}
	if got := spec.replay(); got != `gpusoak soak -- sh -c 'echo '\''a b'\'''` {
		t.Error(got)
	}
}
