package activities

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/gpusoak/gpusoak/internal/board"
	"github.com/gpusoak/gpusoak/internal/build"
	"github.com/gpusoak/gpusoak/internal/flow"
	"github.com/gpusoak/gpusoak/internal/provision"
	"github.com/gpusoak/gpusoak/internal/wait"
)

// borrow drains the host for an inquiry, and returns the driver that must be put back.
func (h *Host) borrow(ctx context.Context, inquiry string) (string, error) {
	defer heartbeat(ctx, nil)()
	err := board.In(h.Store).Borrow(ctx, h.Settings.Host, flow.DrainFor(inquiry))
	if errors.Is(err, board.ErrDrained) {
		return "", final(err)
	} else if err != nil {
		return "", err
	}
	described := h.Describe(ctx, h.Settings)
	if described.Problem != "" {
		return "", final(errors.New(described.Problem))
	}
	return described.Driver, h.checkInstallable(described.Driver)
}

// checkInstallable holds a workflow to the worker's own settings, so that no other text reaches the command.
func (h *Host) checkInstallable(version string) error {
	if len(h.Settings.Provision) == 0 || !slices.Contains(h.Settings.Installable, version) {
		return final(fmt.Errorf("the worker has no provision-command with %q among its provision-drivers", version))
	}
	return nil
}

// install returns once the host has the driver and its notice says so, since runs are planned from notices.
func (h *Host) install(ctx context.Context, order flow.Order) error {
	defer heartbeat(ctx, nil)()
	if err := h.checkInstallable(order.Version); err != nil {
		return err
	}
	_, lockDir, err := h.Settings.Machine()
	if err != nil {
		return final(err)
	}
	err = provision.Installer{
		Dir: h.provisionDir(), LockDir: lockDir, Command: h.Settings.Provision,
		Env: append(build.PlainEnv(), "GPUSOAK_HOME="+h.Settings.Home, "GPUSOAK_NAME="+h.Settings.Host),
		Driver: func(ctx context.Context) (string, string) {
			described := h.Describe(ctx, h.Settings)
			return described.Driver, described.Problem
		},
	}.Install(ctx, order)
	if errors.Is(err, provision.ErrFailed) {
		return final(err)
	} else if err != nil {
		return err
	}
	return h.awaitNotice(ctx, order.Version)
}

func (h *Host) awaitNotice(ctx context.Context, driver string) error {
	if err := os.WriteFile(h.changedFile(), nil, 0o600); err != nil {
		return err
	}
	// If it never comes, the driver has changed again, which the retry will find.
	ctx, cancel := context.WithTimeout(ctx, 5*time.Minute)
	defer cancel()
	for {
		notice, err := board.In(h.Store).Host(ctx, h.Settings.Host)
		if err != nil || notice.Driver == driver && notice.Problem == "" {
			return err
		}
		if err := wait.For(ctx, 500*time.Millisecond); err != nil {
			return fmt.Errorf("waiting for the host's notice to show driver %s: %w", driver, err)
		}
	}
}

// Changed reports, once, that a driver has been installed since the host was last described.
func (h *Host) Changed() bool { return os.Remove(h.changedFile()) == nil }

func (h *Host) provisionDir() string {
	return filepath.Join(h.Settings.Home, "provision", h.Settings.Host)
}
func (h *Host) changedFile() string { return filepath.Join(h.provisionDir(), "changed") }

// giveBack ends a loan. A host whose driver was not put back stays drained, and says why.
func (c *Control) giveBack(ctx context.Context, r flow.Return) error {
	if r.Trouble != "" {
		return unlessOutage(ctx, c.board().Drain(ctx, r.Host, r.Trouble))
	}
	return c.board().GiveBack(ctx, r.Host, flow.DrainFor(r.Inquiry))
}
