// Package activities adapts the packages that do the work to Temporal. The control activities need only the
// store, and any worker runs them. The host activities start, follow and stop soaks on one machine.
//
// An error from an activity always means trouble with the rig that may pass, and is retried. What a soak
// found, and a soak that could not run, are results.
package activities

import (
	"context"
	"time"

	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/temporal"

	"github.com/gpusoak/gpusoak/internal/wait"
)

// Registry is the part of a Temporal worker that takes activities.
type Registry interface {
	RegisterActivityWithOptions(any, activity.RegisterOptions)
}

func register(r Registry, activities map[string]any) {
	for name, fn := range activities {
		r.RegisterActivityWithOptions(fn, activity.RegisterOptions{Name: name})
	}
}

// heartbeat shows that the activity is alive, however long the store keeps it waiting, until stop is called.
// It calls also with every beat.
func heartbeat(ctx context.Context, also func()) (stop func()) {
	ctx, stop = context.WithCancel(ctx)
	every := max(activity.GetInfo(ctx).HeartbeatTimeout/4, 100*time.Millisecond)
	go func() {
		for wait.For(ctx, every) == nil {
			activity.RecordHeartbeat(ctx)
			if also != nil {
				also()
			}
		}
	}()
	return stop
}

// final marks an error that no retry would cure.
func final(err error) error {
	return temporal.NewNonRetryableApplicationError(err.Error(), "final", nil)
}
