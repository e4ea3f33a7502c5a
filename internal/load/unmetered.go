package load

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"syscall"
	"time"

	"github.com/gpusoak/gpusoak/internal/cell"
)

// Reproduce runs the loop of kernels/reproduce.c, which needs no meter, and returns what it printed and its
// exit status. Of two options with one name the first counts.
func Reproduce(ctx context.Context, options []string, setup Setup) (output []byte, status int, err error) {
	cmd := unmetered(ctx, options, setup)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
	cmd.WaitDelay = time.Second
	runtime.LockOSThread() // for Pdeathsig
	defer runtime.UnlockOSThread()
	output, err = cmd.CombinedOutput()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return output, exit.ExitCode(), ctx.Err()
	}
	return output, 0, err
}

// Bare is the command that runs so many iterations of the cell's loop, and prints "seconds=S".
func Bare(ctx context.Context, c cell.Cell, setup Setup, iterations int64) *exec.Cmd {
	return unmetered(ctx, append(Options(c), fmt.Sprint("bare=", iterations)), setup)
}

// unmetered is a load without the two pipes to a meter.
func unmetered(ctx context.Context, options []string, setup Setup) *exec.Cmd {
	cmd := command(ctx, slices.Concat(options, setup.Options)...)
	cmd.Env = append(cmd.Env, setup.Env...)
	cmd.ExtraFiles = append([]*os.File{nil, nil}, setup.Files...)
	return cmd
}
