package provision

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/gpusoak/gpusoak/internal/atomicfile"
	"github.com/gpusoak/gpusoak/internal/flow"
	"github.com/gpusoak/gpusoak/internal/soak"
	"github.com/gpusoak/gpusoak/internal/wait"
)

// longest is when a command has hung, and is killed so that the original driver can be put back.
const longest = 2 * time.Hour

// record is the last command that was started. With neither Succeeded nor Failure, nobody saw it end, or it
// was cut short, as by a reboot.
type record struct {
	flow.Order
	Starts    int       `json:"starts"`
	Started   time.Time `json:"started"`
	PID       int       `json:"pid,omitempty"`
	Birth     string    `json:"birth,omitempty"` // tells the process from a later one with its PID
	Succeeded bool      `json:"succeeded,omitempty"`
	Failure   string    `json:"failure,omitempty"`
}

func (i Installer) recordFile() string { return filepath.Join(i.Dir, "last.json") }
func (i Installer) logFile() string    { return filepath.Join(i.Dir, "last.log") }

func (i Installer) keep(r record) error {
	data, _ := json.Marshal(r) // plain data
	return atomicfile.Write(i.recordFile(), data)
}

// recall reads the last record, and waits for its command if an earlier worker left that running.
func (i Installer) recall(ctx context.Context) (r record, err error) {
	data, err := os.ReadFile(i.recordFile())
	if errors.Is(err, fs.ErrNotExist) {
		return r, nil
	} else if err != nil {
		return r, err
	}
	if err := json.Unmarshal(data, &r); err != nil {
		return r, fmt.Errorf("%w: %s is damaged; remove it", ErrFailed, i.recordFile())
	}
	return r, wait.Until(ctx, pollEvery, func() (bool, error) {
		running := r.Birth != "" && birth(r.PID) == r.Birth
		if running && time.Since(r.Started) > longest {
			r.kill()
		}
		return !running, nil
	})
}

func (r record) kill() { _ = syscall.Kill(-r.PID, syscall.SIGKILL) } // it may have just ended

// run gives the command a session of its own and no lock: it may start daemons, which would hold one for ever.
func (i Installer) run(r record) (record, error) {
	log, err := os.Create(i.logFile())
	if err != nil {
		return r, err
	}
	defer log.Close()
	if r.Started = time.Now(); i.keep(r) != nil { // first, since it may reboot at once
		return r, fmt.Errorf("%w: cannot write %s", ErrFailed, i.recordFile())
	}
	cmd := exec.Command(i.Command[0], append(slices.Clone(i.Command[1:]), r.Version)...)
	cmd.Env, cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = i.Env, log, log, &syscall.SysProcAttr{Setsid: true}
	if err := cmd.Start(); err != nil {
		r.Failure = "could not start: " + err.Error()
		return r, i.keep(r)
	}
	r.PID, r.Birth = cmd.Process.Pid, birth(cmd.Process.Pid)
	kept := i.keep(r)
	hung := time.AfterFunc(longest, r.kill)
	err = cmd.Wait()
	switch code := cmd.ProcessState.ExitCode(); {
	case !hung.Stop():
		r.Failure = "was killed after " + longest.String()
	case code > 0 && code < 128: // above that, a shell is passing on a signal
		r.Failure = fmt.Sprint("exited with status ", code)
	}
	r.Succeeded = err == nil
	return r, errors.Join(kept, i.keep(r))
}

// birth is the boot and the clock tick at which a process began. It is empty once the process has ended.
func birth(pid int) string {
	const state, startTime = 0, 19 // counted from after the name
	stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:]))
	if len(fields) <= startTime || fields[state] == "Z" {
		return ""
	}
	return soak.BootID() + " " + fields[startTime]
}

// lastWords ends an error with the command's last line, and where the rest is.
func (i Installer) lastWords() string {
	const most = 200
	log, _ := os.ReadFile(i.logFile()) // without one there is nothing to add
	log = bytes.TrimSpace(log)
	line := log[max(bytes.LastIndexByte(log, '\n')+1, len(log)-most):]
	if len(line) == 0 {
		return ""
	}
	return fmt.Sprintf("; %s ends %q", i.logFile(), line)
}
