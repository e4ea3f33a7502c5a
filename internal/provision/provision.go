// Package provision puts a driver on this host by calling the worker's own command. The command may outlive the
// worker or reboot the host, so what was started is kept on disk, and only the driver's own word counts as success.
package provision

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/gpusoak/gpusoak/internal/flow"
	"github.com/gpusoak/gpusoak/internal/lease"
	"github.com/gpusoak/gpusoak/internal/wait"
)

const (
	mostStarts = 3 // of a command that keeps being cut short
	pollEvery  = 200 * time.Millisecond
)

// ErrFailed marks what trying again will not mend.
var ErrFailed = errors.New("provisioning failed")

// Installer changes one host's driver.
type Installer struct {
	Dir     string   // for its record and the command's log
	LockDir string   // of the host's leases
	Command []string // to which the version is added
	Env     []string
	// Driver asks which driver is loaded at this moment. If none works, it says why.
	Driver func(context.Context) (version, problem string)
}

// Install returns once the host has the order's driver. Calling it again with the same order, even after a
// reboot, takes up where it was. When ctx ends it only lets go: a half-installed driver is worse than either.
func (i Installer) Install(ctx context.Context, o flow.Order) error {
	done := make(chan error, 1)
	go func() { done <- i.install(ctx, o) }()
	select {
	case err := <-done:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (i Installer) install(ctx context.Context, o flow.Order) error {
	lock, err := i.lock(ctx)
	if err != nil {
		return err
	}
	defer lock.Close()
	last, err := i.recall(ctx)
	for err == nil {
		var done bool
		if done, err = i.settled(ctx, o, last); done || err != nil {
			break
		}
		last, err = i.runAlone(ctx, o, last)
	}
	return err
}

// lock keeps out a later order until an earlier one that was let go has finished.
func (i Installer) lock(ctx context.Context) (*os.File, error) {
	if err := os.MkdirAll(i.Dir, 0o700); err != nil {
		return nil, err
	}
	file, err := os.OpenFile(filepath.Join(i.Dir, "lock"), os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	if err := wait.Until(ctx, pollEvery, func() (bool, error) { return lease.Byte{File: file}.Try(true) }); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}

// settled reports whether the order is met, given the last command. If neither that nor an error, it must be run.
func (i Installer) settled(ctx context.Context, o flow.Order, last record) (bool, error) {
	if last.Order != o {
		// After a command for another version, what is on disk may differ from what is loaded.
		disturbed := last.Inquiry == o.Inquiry && (last.Version != o.Version || last.Failure != "")
		loaded, _ := i.Driver(ctx)
		return loaded == o.Version && !disturbed, nil
	}
	if last.Failure != "" {
		return false, fmt.Errorf("%w: the command for driver %s %s%s", ErrFailed, o.Version, last.Failure, i.lastWords())
	}
	patience := o.Patience.Duration()
	if !last.Succeeded {
		patience /= 5 // enough for a reboot to begin, if that is what cut it short
	}
	loaded, problem, err := i.await(ctx, o.Version, patience)
	switch {
	case err != nil || loaded == o.Version && problem == "":
		return err == nil, err
	case !last.Succeeded && last.Starts < mostStarts:
		return false, nil
	case problem != "":
		return false, fmt.Errorf("%w: after the command for driver %s, %s", ErrFailed, o.Version, problem)
	default:
		return false, fmt.Errorf("%w: after the command for driver %s, NVML reports %s%s", ErrFailed, o.Version, loaded, i.lastWords())
	}
}

// await asks for the driver seldom, because each look holds the module that the host may be unloading.
func (i Installer) await(ctx context.Context, version string, patience time.Duration) (loaded, problem string, err error) {
	deadline := time.Now().Add(patience)
	err = wait.Until(ctx, max(pollEvery, patience/60), func() (bool, error) {
		loaded, problem = i.Driver(ctx)
		return loaded == version && problem == "" || time.Now().After(deadline), ctx.Err()
	})
	return loaded, problem, err
}

// runAlone runs the command once the soaks that were under way have ended.
func (i Installer) runAlone(ctx context.Context, o flow.Order, last record) (record, error) {
	host, err := lease.Open(i.LockDir, "provision", true)
	if err != nil {
		return last, err
	}
	defer host.Close()
	err = wait.Until(ctx, pollEvery, func() (bool, error) {
		waitingFor, err := host.Try()
		return waitingFor == "", err
	})
	if err != nil {
		return last, err
	}
	next := record{Order: o, Starts: 1}
	if last.Order == o {
		next.Starts += last.Starts
	}
	return i.run(next)
}
