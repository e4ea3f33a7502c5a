// Package load starts the process that runs a scenario, and speaks the protocol of kernels/load.c with it.
package load

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strconv"
	"syscall"
	"time"

	"github.com/gpusoak/gpusoak/internal/build"
	"github.com/gpusoak/gpusoak/internal/cell"
	_ "github.com/gpusoak/gpusoak/kernels" // its constructor is what turns this executable into a load
)

// Setup is what a machine adds to a load: where its libraries are, or how it is simulated.
type Setup struct {
	Options []string // name=value
	Env     []string
	Files   []*os.File // become descriptors 5 and up
	Virtual bool       // the load's clock is not the wall's
}

// Load is a running scenario.
type Load struct {
	// Events is closed once the load has ended. Each must be answered with one of Go, Rest and Stop.
	Events <-chan Event

	cmd    *exec.Cmd
	orders *os.File
	exited chan struct{}
}

// Start runs the cell's scenario. Its host-memory plants are capped in proportion to memoryLimit.
func Start(c cell.Cell, setup Setup, memoryLimit float64, log *os.File) (*Load, error) {
	options := append(Options(c), fmt.Sprintf("memory_limit=%.0f", memoryLimit))
	events, theirEvents, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer theirEvents.Close()
	theirOrders, orders, err := os.Pipe()
	if err != nil {
		return nil, errors.Join(err, events.Close())
	}
	defer theirOrders.Close()

	cmd := command(context.Background(), append(options, setup.Options...)...)
	cmd.Env = append(cmd.Env, setup.Env...)
	cmd.Stdout, cmd.Stderr = log, log
	cmd.ExtraFiles = append([]*os.File{theirEvents, theirOrders}, setup.Files...)
	// Its own group keeps Ctrl-C from it. The signal covers a load that is stuck in a call when we die.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}

	// At most one event is ever unanswered, so the reader never blocks on a listener that has left.
	parsed := make(chan Event, 2)
	l := &Load{Events: parsed, cmd: cmd, orders: orders, exited: make(chan struct{})}
	started := make(chan error)
	go l.supervise(started, events, parsed)
	return l, <-started
}

// Options names a cell's workload as the C takes it.
func Options(c cell.Cell) []string {
	options := []string{"scenario=" + c.Scenario}
	for _, name := range slices.Sorted(maps.Keys(c.Params)) {
		options = append(options, "param."+name+"="+string(c.Params[name]))
	}
	if c.Plant != nil {
		options = append(options, "plant="+c.Plant.Kind, fmt.Sprint("plant_amount=", c.Plant.Amount))
	}
	return options
}

func command(ctx context.Context, options ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, build.Self().Path, options...)
	cmd.Args[0] = "gpusoak-load"
	cmd.Env = append(build.PlainEnv(), "GPUSOAK_LOAD=1")
	return cmd
}

func (l *Load) supervise(started chan<- error, pipe io.ReadCloser, events chan<- Event) {
	// Pdeathsig fires when the thread that forked ends, so that thread must stay.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	defer close(events)
	defer l.orders.Close()
	defer pipe.Close()
	err := l.cmd.Start()
	if started <- err; err != nil {
		return
	}
	for lines := bufio.NewScanner(pipe); lines.Scan(); {
		events <- parse(lines.Text())
	}
	_ = l.cmd.Wait() // Status has the outcome
	close(l.exited)
}

// PID is the load's process ID.
func (l *Load) PID() int { return l.cmd.Process.Pid }

// Go lets the load run until the first checkpoint after the given time, or until that iteration.
func (l *Load) Go(seconds float64, iteration int64) { l.order('g', seconds, iteration) }

// Rest has the load sleep and then report again.
func (l *Load) Rest(seconds float64) { l.order('r', seconds, 0) }

// Stop has the load check its last results and exit.
func (l *Load) Stop() { l.order('s', 0, 0) }

// TryReset answers a CallFailed in the loop. The load calls cudaDeviceReset, sets its scenario up again and
// runs the loop briefly, without the plant. The result says whether that worked, and is nil if the load
// has not told within the given time. Either way the load is of no more use.
func (l *Load) TryReset(within time.Duration) (cures *bool) {
	l.order('x', 0, 0)
	select {
	case event, open := <-l.Events:
		if open && event.Kind == reset {
			return new(event.Number == 1)
		}
	case <-time.After(within):
	}
	return nil
}

// A load that cannot be written to has died, which closes Events.
func (l *Load) order(verb byte, seconds float64, iteration int64) {
	fmt.Fprintf(l.orders, "%c %.6f %d\n", verb, seconds, iteration)
}

// Kill ends the load, and reports whether it was gone within the given time. One that is stuck in the
// driver may never go.
func (l *Load) Kill(within time.Duration) bool {
	_ = l.cmd.Process.Kill() // fails only if it has gone already
	select {
	case <-l.exited:
		return true
	case <-time.After(within):
		return false
	}
}

// Status says how the load ended. It is valid once Events is closed.
func (l *Load) Status() syscall.WaitStatus {
	status, _ := l.cmd.ProcessState.Sys().(syscall.WaitStatus)
	return status
}

// RuntimeVersion asks a libcudart for its version, as 1000 × major + 10 × minor.
func RuntimeVersion(path string) (int, error) {
	ctx, cancel := context.WithTimeout(context.Background(), 10*time.Second)
	defer cancel()
	out, err := command(ctx, "version_of="+path).Output()
	if err != nil {
		return 0, fmt.Errorf("asking %s for its version: %w", path, err)
	}
	if version, _ := strconv.Atoi(string(out[:max(len(out)-1, 0)])); version > 0 {
		return version, nil
	}
	return 0, fmt.Errorf("%s does not tell its version", path)
}
