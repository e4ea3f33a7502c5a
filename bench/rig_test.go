package bench

import (
	"context"
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gpusoak/gpusoak/internal/cell"
	"github.com/gpusoak/gpusoak/internal/fleet"
	"github.com/gpusoak/gpusoak/internal/load"
	"github.com/gpusoak/gpusoak/internal/result"
	"github.com/gpusoak/gpusoak/internal/samples"
	"github.com/gpusoak/gpusoak/internal/scenario"
	"github.com/gpusoak/gpusoak/internal/soak"
	"github.com/gpusoak/gpusoak/internal/spool"
	"github.com/gpusoak/gpusoak/internal/units"
	"github.com/gpusoak/gpusoak/kernels"
)

var (
	length   = flag.Duration("length", 10*time.Second, "for how long each soak is measured")
	simulate = flag.Bool("simulate", false, "try the benchmarks on a simulated GPU, where their speeds mean nothing")
)

// rig is this machine's first GPU.
type rig struct {
	testing.TB
	settings soak.Settings
	machine  soak.Machine
	host     fleet.Host
}

func newRig(tb testing.TB, simulated bool) rig {
	r := rig{TB: tb, settings: soak.Settings{Host: "bench", Simulated: simulated, Home: tb.TempDir(), HangTimeout: 300}}
	if simulated {
		r.settings.Host = "sim-5a"
	}
	var err error
	if r.machine, _, err = r.settings.Machine(); err != nil {
		tb.Fatal(err)
	}
	if r.host = r.machine.Describe(); r.host.Problem != "" {
		tb.Skip(r.host.Problem)
	}
	return r
}

// cell puts a scenario on the newest runtime that has its libraries.
func (r rig) cell(name string, params cell.Params) cell.Cell {
	s, err := kernels.Scenarios().Find(name)
	if err != nil {
		r.Fatal(err)
	}
	for _, runtime := range slices.Backward(r.host.Runtimes) {
		if !slices.ContainsFunc(s.Needs(params), func(library string) bool { return !slices.Contains(runtime.Libraries, library) }) {
			gpu := r.host.GPUs[0]
			return cell.Cell{
				ID: name, Scenario: name, Params: s.WithDefaults(params), Duration: units.SecondsOf(*length),
				Driver: r.host.Driver, CUDA: runtime.Version, GPU: gpu.Name, GPUUUID: gpu.UUID, Host: r.host.Name,
			}
		}
	}
	r.Skipf("no CUDA runtime here has %v", s.Needs(params))
	return cell.Cell{}
}

// uncounted leaves out the counts of a table of handles, which come before and after the load.
func uncounted(s scenario.Scenario) cell.Params {
	if _, err := s.Param("count_room"); err != nil {
		return nil
	}
	return cell.Params{"count_room": "false"}
}

// soak runs the cell. With -test.artifacts its spool is kept.
func (r rig) soak(ctx context.Context, c cell.Cell, console soak.Console) (result.Soak, *samples.Table) {
	folder, err := os.MkdirTemp(r.ArtifactDir(), "soak")
	if err != nil {
		r.Fatal(err)
	}
	dir := spool.Dir(folder)
	soaked, err := soak.Run(ctx, dir, soak.Spec{Cell: c, Attempt: 1, Settings: r.settings}, console)
	if err != nil || soaked.Verdict == result.Error {
		r.Fatal(err, soaked.Reason)
	}
	file, err := os.Open(dir.Path(spool.Samples))
	if err != nil {
		r.Fatal(err)
	}
	defer file.Close()
	table, err := samples.Read(file)
	if err != nil {
		r.Fatal(err)
	}
	return soaked, table
}

// bare runs the cell's loop with no meter, under a tool if one is given. The rate is 0 if the loop did not finish.
func (r rig) bare(c cell.Cell, iterations int64, tool ...string) (rate float64, output string) {
	gauge, setup, err := r.machine.Open(c)
	if err != nil {
		r.Fatal(err)
	}
	defer gauge.Close()
	cmd := load.Bare(r.Context(), c, setup, iterations)
	if len(tool) > 0 {
		cmd.Path, cmd.Args = tool[0], append(tool, cmd.Args[1:]...)
	}
	said, _ := cmd.CombinedOutput() // a tool's status is its verdict, which is in its output too
	var seconds float64
	_, rest, _ := strings.Cut(string(said), "seconds=")
	if _, err := fmt.Sscan(rest, &seconds); err != nil {
		return 0, string(said)
	}
	return float64(iterations) / seconds, string(said)
}
