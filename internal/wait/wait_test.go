package wait

import (
	"context"
	"errors"
	"testing"
	"time"
)

func TestUntilEndsAtAYesAnErrorOrTheCause(t *testing.T) {
	asked := 0
	if err := Until(t.Context(), time.Microsecond, func() (bool, error) { asked++; return asked == 3, nil }); err != nil || asked != 3 {
		t.Errorf("asked %d times: %v", asked, err)
	}
	broken := errors.New("broken")
	if err := Until(t.Context(), time.Hour, func() (bool, error) { return false, broken }); !errors.Is(err, broken) {
		t.Errorf("got %v", err)
	}
	ctx, cancel := context.WithCancelCause(t.Context())
	if err := Until(ctx, time.Hour, func() (bool, error) { cancel(broken); return false, nil }); !errors.Is(err, broken) {
		t.Errorf("got %v", err)
	}
}
