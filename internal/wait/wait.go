// Package wait waits for as long as a context lasts. Where that ends first, the error is its cause.
package wait

import (
	"context"
	"time"
)

// For lets that much time pass.
func For(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-time.After(d):
		return nil
	}
}

// Until asks done, at once and then that often, until it says yes or fails.
func Until(ctx context.Context, every time.Duration, done func() (bool, error)) error {
	for ctx.Err() == nil {
		if ok, err := done(); ok || err != nil {
			return err
		}
		_ = For(ctx, every) // the loop sees its error
	}
	return context.Cause(ctx)
}
