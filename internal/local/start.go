package local

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"time"

	"github.com/gpusoak/gpusoak/internal/wait"
)

const (
	startTimeout = 90 * time.Second // far more than it takes, even on a loaded machine
	stopTimeout  = 30 * time.Second
	largestLog   = 8 << 20
)

// gate admits one starter at a time.
func (s seat) gate(ctx context.Context) (lock, error) {
	return waitLock(ctx, s.file(".gate"), syscall.LOCK_EX)
}

// fill returns the notice of the seat's process, starting one if there is none. The caller holds the gate.
func (s seat) fill(ctx context.Context, spawn func() *exec.Cmd) (Notice, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, startTimeout, fmt.Errorf("%s was not ready after %v; see %s", s.noun, startTimeout, s.file(".log")))
	defer cancel()
	var exited chan error
	for {
		// Asked before looking, so that losing the seat to a process that is ready is no failure.
		gone := len(exited) > 0
		found, notice, err := s.look()
		switch {
		case err != nil || found == ready:
			return notice, err
		case found == busy:
		case gone:
			return Notice{}, <-exited
		case exited == nil:
			if exited, err = s.start(spawn()); err != nil {
				return Notice{}, fmt.Errorf("cannot start %s: %w", s.noun, err)
			}
		}
		if err := wait.For(ctx, poll); err != nil {
			return Notice{}, err
		}
	}
}

// start runs cmd in a session of its own, out of reach of the terminal's signals. The channel says how it ended.
func (s seat) start(cmd *exec.Cmd) (chan error, error) {
	path := s.file(".log")
	if info, err := os.Stat(path); err == nil && info.Size() > largestLog {
		_ = os.Rename(path, path+".old")
	}
	log, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	defer log.Close()
	begin, err := log.Seek(0, io.SeekEnd)
	if err != nil {
		return nil, err
	}
	cmd.Stdin, cmd.Stdout, cmd.Stderr = nil, log, log
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	exited := make(chan error, 1)
	go func() {
		how := cmp.Or(cmd.Wait(), errors.New("exit status 0"))
		exited <- fmt.Errorf("%s did not start (%w); %s ends:\n%s", s.noun, how, path, tail(path, begin))
	}()
	return exited, nil
}

// tail gives the last lines of a log from an offset on, indented.
func tail(path string, begin int64) string {
	const most = 12
	data, _ := os.ReadFile(path)
	lines := strings.Split(strings.TrimSpace(string(data[min(begin, int64(len(data))):])), "\n")
	return "  " + strings.Join(lines[max(0, len(lines)-most):], "\n  ")
}

// evict asks the process with this notice to exit, and kills it if it will not. The caller holds the gate.
func (s seat) evict(ctx context.Context, notice Notice) error {
	if notice.PID <= 0 {
		return fmt.Errorf("%s names no process", s.file(".json"))
	}
	for _, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGKILL} {
		if err := syscall.Kill(notice.PID, signal); err != nil && !errors.Is(err, syscall.ESRCH) {
			return fmt.Errorf("cannot replace %s, process %d: %w", s.noun, notice.PID, err)
		}
		for deadline := time.Now().Add(stopTimeout); time.Now().Before(deadline); {
			if found, _, err := s.look(); err != nil || found == vacant || found == killed {
				return err
			}
			if err := wait.For(ctx, poll); err != nil {
				return err
			}
		}
	}
	return fmt.Errorf("%s, process %d, cannot be killed", s.noun, notice.PID)
}
