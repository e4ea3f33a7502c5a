// Package local shares one embedded server, and its workers, among the commands that use one home
// folder. It knows nothing of Temporal: it starts processes and finds them again.
//
// Each server or worker has a seat in the folder, made of four files:
//
//	NAME.lock  locked for the life of the process
//	NAME.json  written and locked once it is ready, removed by a clean exit; unlocked, it marks a kill
//	NAME.gate  locked by whoever is starting the process
//	NAME.log   its output, if it was started from here
//
// Clients share the lock on clients.lock, and an idle server takes it for itself before it leaves.
package local

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"syscall"
	"time"

	"github.com/gpusoak/gpusoak/internal/atomicfile"
	"github.com/gpusoak/gpusoak/internal/wait"
)

// ErrHomeGone ends a server or a worker whose home folder was removed.
var ErrHomeGone = errors.New("the home folder is gone")

// Notice is what a ready process says about itself.
type Notice struct {
	PID int `json:"pid"`
	// Address is where the server listens for the fleet, and LocalAddress where it serves this machine,
	// on loopback and without TLS.
	Address      string `json:"address,omitempty"`
	LocalAddress string `json:"local_address"`
	OnDemand     bool   `json:"on_demand,omitempty"` // it exits when idle, and is revived when killed
	Fingerprint  string `json:"fingerprint,omitempty"`
}

type seat struct {
	home, name string
	noun       string // for messages
}

func serverSeat(home string) seat { return seat{home, "server", "the embedded server"} }

func (s seat) file(extension string) string { return filepath.Join(s.home, s.name+extension) }

type state int

const (
	vacant state = iota // never taken, or left cleanly
	killed
	busy // starting or stopping
	ready
)

// look says what is in the seat. The notice is that of a ready or a killed process.
func (s seat) look() (state, Notice, error) {
	found, notice, err := s.readNotice()
	if err != nil || found == ready {
		return found, notice, err
	}
	probe, err := tryLock(s.file(".lock"), 0, syscall.LOCK_SH)
	probe.release()
	switch {
	case errors.Is(err, errHeld):
		return busy, notice, nil
	case errors.Is(err, fs.ErrNotExist):
		err = nil
	}
	return found, notice, err
}

func (s seat) readNotice() (state, Notice, error) {
	path := s.file(".json")
	file, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return vacant, Notice{}, nil
	} else if err != nil {
		return vacant, Notice{}, err
	}
	probe := lock{file}
	defer probe.release()
	var notice Notice
	err = json.NewDecoder(file).Decode(&notice)
	switch {
	case errors.Is(syscall.Flock(int(file.Fd()), syscall.LOCK_SH|syscall.LOCK_NB), syscall.EWOULDBLOCK):
		return ready, notice, err
	case !probe.at(path): // withdrawn or replaced just now
		return s.readNotice()
	default:
		return killed, notice, nil
	}
}

// Tenure is a process's hold on its seat.
type Tenure struct {
	seat seat
	life lock

	mu        sync.Mutex
	notice    lock
	withdrawn bool
}

// take waits out a process that is starting or stopping, and the brief locks of those who only look.
func (s seat) take(ctx context.Context) (*Tenure, error) {
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	for {
		life, err := tryLock(s.file(".lock"), os.O_CREATE, syscall.LOCK_EX)
		if !errors.Is(err, errHeld) {
			return &Tenure{seat: s, life: life}, err
		}
		if found, notice, _ := s.readNotice(); found == ready {
			return nil, fmt.Errorf("%s of %s is already running; stop it with 'kill %d', or set GPUSOAK_HOME to another folder", s.noun, s.home, notice.PID)
		}
		if err := wait.For(ctx, poll); err != nil {
			return nil, fmt.Errorf("another process holds %s: %w", s.file(".lock"), err)
		}
	}
}

// TakeServerSeat makes this process the one server of home, which it creates if need be.
func TakeServerSeat(ctx context.Context, home string) (*Tenure, error) {
	if err := makeHome(home); err != nil {
		return nil, err
	}
	return serverSeat(home).take(ctx)
}

func makeHome(home string) error {
	if err := os.MkdirAll(home, 0o700); err != nil {
		return fmt.Errorf("%w; set GPUSOAK_HOME to a folder that this user can write", err)
	}
	return nil
}

// Announce says that this process is ready.
func (t *Tenure) Announce(notice Notice) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.withdrawn {
		return fmt.Errorf("%s is already stopping", t.seat.noun)
	}
	notice.PID = os.Getpid()
	draft := t.seat.file(".draft")
	held, err := tryLock(draft, os.O_CREATE|os.O_TRUNC, syscall.LOCK_EX)
	if err != nil {
		return err
	}
	t.notice = held
	if err := json.NewEncoder(held).Encode(notice); err != nil {
		return err
	}
	return atomicfile.Move(draft, t.seat.file(".json"))
}

// Withdraw takes the notice down, so that newcomers wait for this process to exit and start another.
func (t *Tenure) Withdraw() {
	t.mu.Lock()
	defer t.mu.Unlock()
	if path := t.seat.file(".json"); t.notice.at(path) {
		_ = os.Remove(path)
	}
	t.notice.release()
	t.notice, t.withdrawn = lock{}, true
}

// WithdrawIfIdle withdraws if no client has joined and idle agrees. No client can join in between.
func (t *Tenure) WithdrawIfIdle(idle func() bool) bool {
	alone, err := tryLock(filepath.Join(t.seat.home, clientsFile), os.O_CREATE, syscall.LOCK_EX)
	defer alone.release()
	if err != nil || !idle() {
		return false
	}
	t.Withdraw()
	return true
}

// Watch returns when ctx ends, when the home folder is gone, or with the first error of check.
func (t *Tenure) Watch(ctx context.Context, check func() error) error {
	for wait.For(ctx, 250*time.Millisecond) == nil {
		if !t.life.at(t.seat.file(".lock")) {
			return ErrHomeGone
		}
		if err := check(); err != nil {
			return err
		}
	}
	return context.Cause(ctx)
}

// Close frees the seat.
func (t *Tenure) Close() {
	t.Withdraw()
	t.life.release()
}

// ServesFleet reports whether the server was started for other machines to reach.
func (n Notice) ServesFleet() bool { return n.Address != "" && n.Address != n.LocalAddress }
