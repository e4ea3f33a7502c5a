// Package board is the fleet's notice board in the store: each worker keeps a description of its host there,
// and plans are made from those descriptions.
package board

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/gpusoak/gpusoak/internal/fleet"
	"github.com/gpusoak/gpusoak/internal/result"
	"github.com/gpusoak/gpusoak/internal/store"
	"github.com/gpusoak/gpusoak/internal/suggest"
)

const notices = "fleet/"

// Board holds the notices of one store's hosts, and the holds on them.
type Board struct{ Store store.Store }

// In returns a store's board.
func In(s store.Store) Board { return Board{s} }

func noticeKey(host string) string { return notices + host + ".json" }

func hostOf(noticeKey string) string { return strings.TrimSuffix(path.Base(noticeKey), ".json") }

// Post puts up a host's notice, without any holds that it carries.
func (b Board) Post(ctx context.Context, h fleet.Host) error {
	if err := store.CheckName(h.Name); err != nil {
		return err
	}
	h.SchemaVersion, h.Drained, h.GPUs = result.SchemaVersion, "", slices.Clone(h.GPUs)
	for i := range h.GPUs {
		h.GPUs[i].OutOfService = ""
	}
	return store.PutJSON(ctx, b.Store, noticeKey(h.Name), h)
}

// Host reads one host, with its holds. For a host that has no notice the error is store.ErrNotFound.
func (b Board) Host(ctx context.Context, name string) (fleet.Host, error) {
	if err := store.CheckName(name); err != nil {
		return fleet.Host{}, err
	}
	hosts, err := b.read(ctx, []string{noticeKey(name)}, holds+name)
	if err != nil {
		return fleet.Host{}, err
	}
	if len(hosts) == 0 {
		return fleet.Host{}, b.unknown(ctx, name)
	}
	return hosts[0], nil
}

// Hosts reads the whole fleet, by name. A host whose notice is unreadable is there as missing, with
// a Problem.
func (b Board) Hosts(ctx context.Context) ([]fleet.Host, error) {
	keys, err := b.noticeKeys(ctx)
	if err != nil {
		return nil, err
	}
	return b.read(ctx, keys, holds)
}

// Forget removes a host that is gone for good. If its worker still runs, it will be back.
func (b Board) Forget(ctx context.Context, host string) error {
	if err := b.Return(ctx, host); err != nil {
		return err
	}
	return b.Store.Delete(ctx, noticeKey(host))
}

func (b Board) noticeKeys(ctx context.Context) ([]string, error) {
	keys, err := b.Store.List(ctx, notices)
	return slices.DeleteFunc(keys, func(key string) bool { return key != noticeKey(hostOf(key)) }), err
}

func (b Board) read(ctx context.Context, keys []string, holdsPrefix string) ([]fleet.Host, error) {
	documents, err := store.GetAll[fleet.Host](ctx, b.Store, keys)
	if err != nil {
		return nil, err
	}
	reasons, err := b.holds(ctx, holdsPrefix)
	if err != nil {
		return nil, err
	}
	hosts := make([]fleet.Host, len(documents))
	for i, d := range documents {
		h := d.Value
		if d.Err != nil {
			h = fleet.Host{Problem: d.Err.Error()}
		}
		h.Name = hostOf(d.Key)
		h.Drained = reasons[drainKey(h.Name)]
		for g := range h.GPUs {
			h.GPUs[g].OutOfService = reasons[gpuKey(h.Name, h.GPUs[g].UUID)]
		}
		hosts[i] = h
	}
	slices.SortFunc(hosts, func(a, b fleet.Host) int { return strings.Compare(a.Name, b.Name) })
	return hosts, nil
}

func (b Board) unknown(ctx context.Context, name string) error {
	keys, err := b.noticeKeys(ctx)
	known := make([]string, len(keys))
	for i, key := range keys {
		known[i] = hostOf(key)
	}
	hint := suggest.Hint(name, known)
	if len(hint) > 300 {
		hint = "'gpusoak fleet' lists the hosts"
	}
	return errors.Join(fmt.Errorf("host %q is %w; %s", name, store.ErrNotFound, hint), err)
}
