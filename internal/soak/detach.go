package soak

import (
	"cmp"
	"context"
	"encoding/json"
	"os"
	"strings"
	"syscall"

	"github.com/gpusoak/gpusoak/internal/build"
	"github.com/gpusoak/gpusoak/internal/spool"
)

// lockDescriptor is where a detached soak finds its spool's lock.
const lockDescriptor = 3

const commandsVariable = "GPUSOAK_COMMANDS"

// Detach starts `gpusoak soak` on a spool, in a session of its own so that it outlives this process, and
// with none of this process's credentials. It takes the spool's lock along.
func (s Settings) Detach(dir spool.Dir, lock *os.File) error {
	commands, err := json.Marshal(s.Commands)
	if err != nil {
		return err
	}
	log, err := os.Create(dir.Path(spool.SoakLog))
	if err != nil {
		return err
	}
	defer log.Close()
	cmd := build.Self("soak", "--detached", string(dir))
	cmd.Env, cmd.Stderr, cmd.ExtraFiles = build.PlainEnv(), log, []*os.File{lock}
	// Commands may hold secrets, so they are not in the spec, which goes to the store.
	cmd.Env = append(cmd.Env, commandsVariable+"="+string(commands))
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if err := cmd.Start(); err != nil {
		return err
	}
	go func() { _ = cmd.Wait() }() // only reaps it: its result is in the spool
	return nil
}

// RunDetached is the other side of Detach.
func RunDetached(ctx context.Context, dir spool.Dir) error {
	syscall.CloseOnExec(lockDescriptor)
	var spec Spec
	if err := dir.Read(spool.Spec, &spec); err != nil {
		return err
	}
	if err := json.Unmarshal([]byte(cmp.Or(os.Getenv(commandsVariable), "null")), &spec.Settings.Commands); err != nil {
		return err
	}
	if err := os.Unsetenv(commandsVariable); err != nil {
		return err
	}
	_, err := Run(ctx, dir, spec, Console{})
	return err
}

// BootID changes when the host restarts. It is "" if the kernel does not tell.
func BootID() string {
	id, _ := os.ReadFile("/proc/sys/kernel/random/boot_id")
	return strings.TrimSpace(string(id))
}
