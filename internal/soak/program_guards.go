package soak

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gpusoak/gpusoak/internal/counter"
	"github.com/gpusoak/gpusoak/internal/cuda"
	"github.com/gpusoak/gpusoak/internal/result"
	"github.com/gpusoak/gpusoak/internal/units"
)

// guardProgram is guard for a program, of which less is known: how much memory it ought to take, or how often
// it ought to speak. One that is only watched is never stopped.
func (a *attempt) guardProgram() *ending {
	if a.PID != 0 {
		a.checkXids()
		return nil
	}
	if end := cmp.Or(a.checkXids(), a.checkNeighbours()); end != nil {
		return end
	}
	rss, room := a.latest.Values[counter.RSS], a.latest.Room[counter.HostMemory]
	device := cmp.Or(a.latest.Values[counter.DeviceProcess], growth(a.idle, a.latest, counter.DeviceUsed))
	switch {
	case rss > a.limits.growth || room < a.limits.hostLow && rss > room:
		return cmp.Or(a.leakedByIteration(), a.runaway())
	case a.MaxDevice > 0 && device > a.MaxDevice:
		return cmp.Or(a.leakedByIteration(), a.fault(result.Finding{
			Kind: result.KindRunaway, Counter: counter.DeviceProcess,
			Summary: fmt.Sprintf("runs away with device memory: it took %s in %s", units.Bytes(device), units.Seconds(a.pace.now)),
		}))
	case room < a.limits.hostLow:
		return a.checkHostMemory(a.latest)
	}
	// A program that reports no iterations may be quiet for good reasons.
	timeout := a.Settings.HangTimeout.Duration()
	if (a.iterations > 0 || a.Settings.Strict) && time.Now().After(a.overdue) && time.Since(a.guest.State().Heard) > timeout {
		return a.fault(result.Finding{
			Kind:    result.KindHang,
			Summary: fmt.Sprintf("hangs%s: nothing was heard from it for %s", a.programWhere(), a.Settings.HangTimeout),
		})
	}
	return nil
}

// leakedByIteration tells a loop that leaks from one call that runs away.
func (a *attempt) leakedByIteration() *ending {
	end := a.stopIfLeaking()
	if end == nil || len(end.look.Findings) == 0 || end.look.Findings[0].Slope.Per != result.PerIteration {
		return nil
	}
	return end
}

func (a *attempt) programWhere() string {
	if a.iterations == 0 {
		return ""
	}
	return " after iteration " + units.Count(a.iterations)
}

func (a *attempt) programFailed(ctx context.Context) *ending {
	a.guest.Kill(killWithin) // for the last of its output; clearUp deals with a survivor
	said := a.guest.State()
	if !a.Cell.Exec.Repeat {
		a.iterations = said.Iterations
	}
	// A scheduler signals all of a job's processes, and the program may hear of it first.
	select {
	case <-ctx.Done():
		return a.interrupted(ctx)
	case <-time.After(guardEvery):
	}
	summary := "fails" + a.programWhere() + " with " + describeExit(a.guest.Status())
	if said.LastLine != "" {
		summary += "; its last output was: " + strings.TrimSpace(said.LastLine)
	}
	if a.hasNeighbours() && !a.Share {
		return ended(result.Yielded, "someone else's work was on the GPU when it ended")
	}
	return a.fault(result.Finding{Kind: result.KindCrash, Summary: summary, Code: max(a.guest.Status().ExitStatus(), 0)})
}

// watchLibraries notes what the program really loads, which is often a libcudart of its own.
func (a *attempt) watchLibraries() {
	g := a.guest
	_, listed := a.latest.Values[counter.DeviceProcess]
	// Importing a framework maps libcuda too, so where NVML cannot tell, the GPU's memory must have risen.
	arrived := !g.usedGPU && (listed || a.env.LibCUDA != "" && growth(a.idle, a.latest, counter.DeviceUsed) > 32<<20)
	g.usedGPU = g.usedGPU || arrived
	if !arrived && time.Since(g.lookedAt).Seconds() < a.pace.now/8 {
		return
	}
	g.lookedAt = time.Now()
	a.captureEnvironment()
	for _, library := range a.env.Libraries {
		if a.env.Runtime == "" && strings.HasPrefix(filepath.Base(library.Path), "libcudart") {
			a.env.Runtime = cuda.VersionOf(library.Path)
		}
	}
}

// withCaveats adds to a program's verdict what could not be seen of it, and what it really ran on.
func (a *attempt) withCaveats(verdict result.Verdict, reason string, series []result.Series) (result.Verdict, string) {
	inCell := a.Cell.GPUUUID != "" && !a.Settings.Simulated
	if inCell && a.guest.usedGPU {
		if err := a.checkLibCUDA(); err != nil {
			return result.Error, err.Error()
		}
		if a.env.Runtime != a.Cell.CUDA {
			reason += fmt.Sprintf("; it ran on its own CUDA runtime (%s), not on %s", cmp.Or(a.env.Runtime, "no shared libcudart"), a.Cell.CUDA)
		}
	}
	if verdict != result.Pass {
		return verdict, reason
	}
	switch {
	case a.guest.usedGPU:
	case inCell:
		return result.Inconclusive, "did no GPU work, so it says nothing about this driver"
	default:
		reason += "; it did no GPU work"
	}
	unseen := []string{"kernel memory that it leaves behind slowly (see --repeat)"}
	if a.Cell.Exec.Repeat {
		unseen = []string{"growth within one run"}
	} else if !slices.ContainsFunc(series, func(s result.Series) bool { return strings.HasPrefix(s.Name, counter.ProgramPrefix) }) {
		unseen = append(unseen, "growth inside what an allocator has reserved (report it on GPUSOAK_FD)")
	}
	return verdict, reason + "; not seen: " + strings.Join(unseen, ", and ")
}
