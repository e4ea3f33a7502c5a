package local

import (
	"context"
	"errors"
	"os"
	"syscall"
	"time"

	"github.com/gpusoak/gpusoak/internal/wait"
)

// poll is how often a wait for another process looks again.
const poll = 20 * time.Millisecond

var errHeld = errors.New("another process holds the lock")

// lock is a flock, which the kernel frees when its holder dies.
type lock struct{ *os.File }

// tryLock takes the lock on path, as syscall.LOCK_SH or LOCK_EX, or returns errHeld.
func tryLock(path string, create, mode int) (lock, error) {
	file, err := os.OpenFile(path, os.O_RDWR|create, 0o600)
	if err != nil {
		return lock{}, err
	}
	if err := syscall.Flock(int(file.Fd()), mode|syscall.LOCK_NB); err != nil {
		_ = file.Close()
		if errors.Is(err, syscall.EWOULDBLOCK) {
			return lock{}, errHeld
		}
		return lock{}, &os.PathError{Op: "lock", Path: path, Err: err}
	}
	return lock{file}, nil
}

func waitLock(ctx context.Context, path string, mode int) (lock, error) {
	for {
		l, err := tryLock(path, os.O_CREATE, mode)
		if !errors.Is(err, errHeld) {
			return l, err
		}
		if err := wait.For(ctx, poll); err != nil {
			return lock{}, errors.Join(errHeld, err)
		}
	}
}

// release unlocks before it closes, because a child between fork and exec shares the descriptor.
func (l lock) release() {
	if l.File != nil {
		_ = syscall.Flock(int(l.Fd()), syscall.LOCK_UN)
		_ = l.Close()
	}
}

// at reports whether the locked file is still the one at path.
func (l lock) at(path string) bool {
	ours, err := l.Stat()
	if err != nil {
		return false
	}
	there, err := os.Stat(path)
	return err == nil && os.SameFile(ours, there)
}
