package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/sdk/client"

	"github.com/gpusoak/gpusoak/internal/archive"
	"github.com/gpusoak/gpusoak/internal/flow"
	"github.com/gpusoak/gpusoak/internal/matrix"
	"github.com/gpusoak/gpusoak/internal/plan"
	"github.com/gpusoak/gpusoak/internal/runid"
	"github.com/gpusoak/gpusoak/internal/store"
	"github.com/gpusoak/gpusoak/internal/units"
	"github.com/gpusoak/gpusoak/internal/wait"
)

// asking is a qualification or a bisection on its way to an answer.
type asking struct {
	*launch
	verb, file string // its answer's file in the store
	to         archive.Decision

	overrides                matrix.Overrides
	provision, userspaceOnly bool
	attach                   string
}

func (k *asking) addFlags(cmd *cobra.Command) {
	k.addMatrixFlags(cmd, &k.overrides)
	cmd.Flags().BoolVar(&k.userspaceOnly, "userspace-only", false, "accept forward-compatibility libraries for drivers, which leaves the kernel module untested")
	cmd.Flags().BoolVar(&k.provision, "provision", false, "drain the chosen hosts, install each driver with their workers' command, and put the original back")
	cmd.Flags().StringVar(&k.attach, "attach", "", "follow the "+k.verb+" of this ID (or latest), or print its answer if it has ended")
	cmd.MarkFlagsMutuallyExclusive("provision", "userspace-only")
	for _, flag := range []string{"duration", "scenario", "hosts", "window", "provision", "userspace-only"} {
		cmd.MarkFlagsMutuallyExclusive("attach", flag)
	}
	addSettings(cmd.Flags(), ofStore|ofTemporal|ofHost|ofWorker|ofRun)
}

func (k *asking) load(path string) (err error) {
	if k.request.Matrix, err = loadMatrix(path, k.overrides); err != nil {
		return err
	}
	return usage(k.request.Matrix.ForComparison())
}

// name gives the inquiry its ID and its place in the store.
func (k *asking) name(s store.Store) flow.Comparison {
	k.to = archive.Decision{Store: s, ID: runid.New(k.verb+"-"+k.request.Matrix.Name, time.Now())}
	return flow.Comparison{ID: k.to.ID, Request: k.request}
}

// offer looks at the versions that the selected hosts have on an axis, or can install.
func (k *asking) offer(axis matrix.Axis) (plan.Offer, error) {
	selector := k.request.Matrix.Hosts
	if k.provision && selector.String() == "" && k.request.Scope.Only == "" {
		return plan.Offer{}, usagef("--provision changes the drivers of hosts, so choose them with --hosts or the matrix's hosts")
	}
	offer, err := plan.OnOffer(k.hosts, selector, axis, k.provision, k.userspaceOnly, time.Now())
	return offer, usage(err)
}

// ask starts the workflow and waits for its answer.
func (k *asking) ask(ctx context.Context, workflow string, input, answer any) error {
	t, err := k.connectWithWorker(ctx)
	if err != nil {
		return err
	}
	defer t.Close()
	err = k.to.PutDocument(ctx, archive.NoteFile, flow.Note{ID: k.to.ID, Simulated: k.simulate})
	if err == nil {
		options := client.StartWorkflowOptions{ID: k.to.ID, TaskQueue: flow.Queue(k.request.StoreID)}
		_, err = t.ExecuteWorkflow(context.WithoutCancel(ctx), options, workflow, input)
	}
	if err != nil {
		return fmt.Errorf("starting to %s: %w", k.verb, err)
	}
	k.say("Started%s. If this command is killed, it goes on: gpusoak %s --attach %s", k.simulatedNote(), k.verb, k.to.ID)
	return k.await(ctx, t, answer)
}

// reattach reads the answer of an earlier inquiry, and waits for it if need be.
func (k *asking) reattach(ctx context.Context, answer any) error {
	s, storeID, err := k.tryStore(ctx)
	if err != nil {
		return err
	}
	ids, err := archive.Decisions(ctx, s)
	if err != nil {
		return err
	}
	ids = slices.DeleteFunc(ids, func(id string) bool { // an ID is a date, a time, the verb and a name
		parts := strings.Split(id, "-")
		return len(parts) < 3 || parts[2] != k.verb || k.attach != "latest" && !strings.HasPrefix(id, k.attach)
	})
	if len(ids) == 0 {
		return usagef("%s has no %s %q", s, k.verb, k.attach)
	} else if len(ids) > 1 && k.attach != "latest" {
		return usagef("%q begins %s; %w", k.attach, units.Some(ids), archive.ErrAmbiguous)
	}
	k.to = archive.Decision{Store: s, ID: ids[len(ids)-1]}
	if err := k.to.Document(ctx, k.file, answer); !errors.Is(err, store.ErrNotFound) {
		return err
	}
	var note flow.Note
	if err := k.to.Document(ctx, archive.NoteFile, &note); err != nil {
		return err
	}
	k.useSimulation(note.Simulated)
	t, err := k.connect(ctx)
	if err != nil {
		return err
	}
	defer t.Close()
	if t.session != nil && !t.session.HasWorker(k.workerKey(storeID)) {
		if err := k.ensureWorker(ctx, t, storeID); err != nil {
			return err
		}
	}
	return k.await(ctx, t, answer)
}

// await follows the inquiry to its answer. An interrupt cancels it, which answers too.
func (k *asking) await(ctx context.Context, t *temporal, answer any) error {
	var shown flow.Note
	if err := k.follow(ctx, t, &shown, answer); ctx.Err() == nil {
		return err
	}
	k.say("Cancelling; what was found so far is kept, and borrowed hosts are restored. Interrupt again to leave that to the workers.")
	ctx = context.WithoutCancel(ctx)
	err := t.CancelWorkflow(ctx, k.to.ID, "")
	if _, closed := errors.AsType[*serviceerror.NotFound](err); err != nil && !closed {
		return fmt.Errorf("cancelling: %w; %s goes on", err, k.to.ID)
	}
	return k.follow(ctx, t, &shown, answer)
}

// follow passes on what the inquiry says, and shows the progress of each of its runs. It sits out outages.
func (k *asking) follow(ctx context.Context, t *temporal, shown *flow.Note, answer any) error {
	ended := make(chan error, 1)
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	go func() { ended <- awaitEnd(ctx, t, k.to.ID) }()
	for closed := false; wait.For(ctx, 200*time.Millisecond) == nil; {
		k.catchUp(ctx, t, shown)
		err := k.to.Document(ctx, k.file, answer)
		if err == nil || errors.Is(err, store.ErrUnreadable) || closed && errors.Is(err, store.ErrNotFound) {
			return err
		}
		select {
		case failure := <-ended:
			if closed = true; failure != nil {
				return fmt.Errorf("%s ended without an answer: %w", k.to.ID, failure)
			}
		default:
		}
	}
	return ctx.Err()
}

// catchUp only shows progress, so what it cannot read it leaves for next time.
func (k *asking) catchUp(ctx context.Context, t *temporal, shown *flow.Note) {
	var note flow.Note
	if k.to.Document(ctx, archive.NoteFile, &note) != nil {
		return
	}
	for _, line := range note.Lines[min(len(shown.Lines), len(note.Lines)):] {
		k.say("%s", line)
	}
	shown.Lines = note.Lines
	if run := (archive.Run{Store: k.to.Store, ID: note.RunID}); run.ID != shown.RunID {
		if _, err := run.File(ctx, archive.PlanFile); err == nil {
			shown.RunID = run.ID
			_, _ = k.watch(ctx, t, run) // the inquiry says what became of it
		}
	}
}

// whyIdle says why a run at that version would soak nothing, if that is so.
func (k *asking) whyIdle(axis matrix.Axis, version string) (why string, err error) {
	if k.provision { // the hosts do not have it yet
		return "", nil
	}
	if k.preview, err = k.makePlan(k.request.Matrix.At(axis, version), k.hosts); err != nil {
		return "", err
	}
	switch {
	case k.preview.Count(plan.Ready) == 0:
		return fmt.Sprintf("no cell can run with %s %s: %s", axis, version, k.preview.Cells[0].Reason), nil
	case !k.canStart():
		return "no worker is up; start 'gpusoak worker' on the hosts", nil
	}
	return "", nil
}
