package reproducer

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/gpusoak/gpusoak/internal/counter"
	"github.com/gpusoak/gpusoak/internal/exhibit"
	"github.com/gpusoak/gpusoak/internal/lease"
	"github.com/gpusoak/gpusoak/internal/load"
	"github.com/gpusoak/gpusoak/internal/meter"
	"github.com/gpusoak/gpusoak/internal/soak"
	"github.com/gpusoak/gpusoak/internal/wait"
	"github.com/gpusoak/gpusoak/kernels"
)

// mostOutput keeps a chatty library from filling a workflow's history.
const mostOutput = 32 << 10

const pollEvery = 100 * time.Millisecond

// Run takes the lease on the loop's GPU, and runs on it what the program would.
func Run(ctx context.Context, l exhibit.Loop, host soak.Settings) (exhibit.Check, error) {
	machine, lockDir, err := host.Machine()
	if err != nil {
		return exhibit.Check{}, err
	}
	held, err := lease.Open(lockDir, l.Cell.GPUUUID, l.Cell.Alone)
	if err != nil {
		return exhibit.Check{}, err
	}
	defer held.Close()
	err = wait.Until(ctx, pollEvery, func() (bool, error) {
		waitingFor, err := held.Try()
		return waitingFor == "", err
	})
	if err != nil {
		return exhibit.Check{}, err
	}
	gauge, setup, err := machine.Open(l.Cell)
	if err != nil {
		return exhibit.Check{}, err
	}
	defer gauge.Close()
	if err := awaitIdle(ctx, gauge); err != nil {
		return exhibit.Check{}, err
	}

	own := []string{fmt.Sprint("hang_seconds=", float64(host.HangTimeout))}
	if host.MaxMemory > 0 {
		own = append(own, fmt.Sprintf("memory_limit=%.0f", host.MaxMemory))
	}
	setup.Files = append(setup.Files, held.Files()...)
	output, status, err := load.Reproduce(ctx, append(own, settings(l)...), setup)
	check := exhibit.Check{Cell: l.Cell, Outcome: exhibit.CannotTell, Source: kernels.SourceHash()}
	check.Output = strings.ToValidUTF8(string(output[max(len(output)-mostOutput, 0):]), "")
	switch status {
	case 0:
		check.Outcome = exhibit.NotReproduced
	case 1:
		check.Outcome = exhibit.Reproduced
	case -1:
		check.Output += "CANNOT TELL: it was killed\n"
	}
	return check, err
}

// awaitIdle gives the driver time to clear up after the last load, but does not wait for others' work.
func awaitIdle(ctx context.Context, gauge meter.Meter) error {
	ctx, cancel := context.WithTimeoutCause(ctx, 10*time.Second, errors.New("someone else's work is on the GPU"))
	defer cancel()
	return wait.Until(ctx, pollEvery, func() (bool, error) {
		reading, err := gauge.Read(0)
		return reading.Values[counter.Neighbours] == 0, err
	})
}
