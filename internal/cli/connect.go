package cli

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"

	"go.temporal.io/sdk/client"

	"github.com/gpusoak/gpusoak/internal/build"
	"github.com/gpusoak/gpusoak/internal/cluster"
	"github.com/gpusoak/gpusoak/internal/embedded"
	"github.com/gpusoak/gpusoak/internal/flow"
	"github.com/gpusoak/gpusoak/internal/local"
	"github.com/gpusoak/gpusoak/internal/store"
	"github.com/gpusoak/gpusoak/internal/wait"
)

func (a *app) openStore(ctx context.Context) (store.Store, error) {
	s, err := store.Open(ctx, a.settings.text["store"])
	return s, usage(err)
}

// tryStore opens the store and proves that it works, before hours are spent.
func (a *app) tryStore(ctx context.Context) (s store.Store, id string, err error) {
	if s, err = a.openStore(ctx); err == nil {
		id, err = store.Identify(ctx, s)
	}
	return s, id, err
}

func (a *app) temporalOptions() cluster.Options {
	return cluster.Options{Address: a.settings.text["temporal-address"], Namespace: a.settings.text["temporal-namespace"]}
}

// isEmbedded reports whether no Temporal address is set anywhere.
func (a *app) isEmbedded() (bool, error) {
	address, err := cluster.Address(a.temporalOptions())
	return address == "", usage(err)
}

// scope says which hosts this command's runs can reach. Only this machine reaches an embedded server,
// unless someone has started it for a fleet.
func (a *app) scope() (flow.Scope, error) {
	scope := flow.Scope{Simulated: a.simulate}
	isEmbedded, err := a.isEmbedded()
	if server, _ := local.Running(a.settings.host.Home); isEmbedded && !a.simulate && !server.ServesFleet() {
		scope.Only = a.settings.host.Host
	}
	return scope, err
}

// temporal is a connection, and for the embedded server also this command's use of it.
type temporal struct {
	client.Client
	session *local.Session // nil unless embedded
	leave   []func()       // in reverse order
}

func (t *temporal) Close() {
	for _, leave := range slices.Backward(t.leave) {
		leave()
	}
	if t.Client != nil {
		t.Client.Close()
	}
}

// connect reaches Temporal, starting the embedded server if that is meant and not up.
func (a *app) connect(ctx context.Context) (*temporal, error) {
	t, options := &temporal{}, a.temporalOptions()
	isEmbedded, err := a.isEmbedded()
	if err != nil {
		return nil, err
	}
	if isEmbedded {
		if _, up := local.Running(a.settings.host.Home); !up {
			if err := embedded.Check(); err != nil {
				return nil, err
			}
		}
		if t.session, err = local.Join(ctx, a.settings.host.Home, a.serverProcess); err != nil {
			return nil, err
		}
		options = cluster.Options{Address: t.session.Address, Embedded: true}
		t.leave = append(t.leave, t.session.Close)
		t.keepAlive(t.session.Revive)
	}
	if t.Client, err = cluster.Dial(ctx, options); err != nil {
		t.Close()
		return nil, err
	}
	return t, nil
}

// keepAlive calls revive every second until the connection is closed.
func (t *temporal) keepAlive(revive func(context.Context) error) {
	ctx, cancel := context.WithCancel(context.Background())
	left := make(chan struct{})
	go func() {
		defer close(left)
		for wait.For(ctx, time.Second) == nil {
			_ = revive(ctx) // it is tried again, and the process's own log says why it stays down
		}
	}()
	t.leave = append(t.leave, func() {
		cancel()
		<-left
	})
}

func (a *app) serverProcess() *exec.Cmd {
	cmd := build.Self("server", "--on-demand", "--home", a.settings.host.Home)
	cmd.Env = build.PlainEnv()
	return cmd
}

// ensureWorker gives an embedded server this machine's worker for the store. Other servers have their own.
func (a *app) ensureWorker(ctx context.Context, t *temporal, storeID string) error {
	if t.session == nil {
		return nil
	}
	return t.session.EnsureWorker(ctx, a.workerKey(storeID), a.fingerprint(), a.keepWorkerAlive(t, storeID))
}

// keepWorkerAlive revives this machine's worker whenever it is killed, and returns the means of starting one.
func (a *app) keepWorkerAlive(t *temporal, storeID string) (spawn func() *exec.Cmd) {
	key, fingerprint, simulate, settings := a.workerKey(storeID), a.fingerprint(), a.simulate, a.settings.environment()
	spawn = func() *exec.Cmd {
		cmd := build.Self("worker", "--on-demand", fingerprint, fmt.Sprint("--simulate=", simulate))
		cmd.Env = slices.Concat(os.Environ(), settings, []string{"GPUSOAK_CONFIG=" + os.DevNull})
		return cmd
	}
	t.keepAlive(func(ctx context.Context) error { return t.session.ReviveWorker(ctx, key, spawn) })
	return spawn
}

func (a *app) workerKey(storeID string) string {
	if a.simulate {
		return storeID + "-simulated"
	}
	return storeID
}

// fingerprint differs whenever a worker that is already up would not do what this command asks: it is
// another build, or has other settings, GPUs or credentials.
func (a *app) fingerprint() string {
	relevant := a.settings.environment()
	for _, entry := range os.Environ() {
		if slices.ContainsFunc([]string{"AWS_", "CUDA_", "GPUSOAK_SIM_", "LD_LIBRARY_PATH="}, func(p string) bool { return strings.HasPrefix(entry, p) }) {
			relevant = append(relevant, entry)
		}
	}
	if self, err := os.Stat(build.Self().Path); err == nil {
		relevant = append(relevant, fmt.Sprint(self.Size(), self.ModTime().UnixNano()))
	}
	slices.Sort(relevant)
	return fmt.Sprintf("%.8x", sha256.Sum256([]byte(strings.Join(relevant, "\x00"))))
}
