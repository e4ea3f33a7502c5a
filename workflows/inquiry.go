package workflows

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/gpusoak/gpusoak/internal/flow"
	"github.com/gpusoak/gpusoak/internal/matrix"
)

// inquiry is a qualification or a bisection under way: runs, one after another, perhaps on borrowed hosts.
type inquiry struct {
	flow.Comparison
	note         flow.Note
	runs, orders int
	originals    []string // the driver that each borrowed host had
	troubles     []string
	runCancelled bool
}

func newInquiry(asked flow.Comparison) *inquiry {
	return &inquiry{Comparison: asked, note: flow.Note{ID: asked.ID, Simulated: asked.Request.Scope.Simulated}}
}

// cancelled is true as well once one of its runs has been cancelled, which is what `gpusoak cancel` does.
func (q *inquiry) cancelled(ctx workflow.Context) bool { return isCancelled(ctx) || q.runCancelled }

func (q *inquiry) say(ctx workflow.Context, format string, args ...any) {
	q.note.Lines = append(q.note.Lines, fmt.Sprintf(format, args...))
	_ = callLocal(ctx, flow.NoteActivity, q.note, nil) // it is retried until it works
}

// run soaks a matrix at some versions, as a run like any other, and returns that run's ID.
func (q *inquiry) run(ctx workflow.Context, m *matrix.Matrix, axis matrix.Axis, versions ...string) (string, error) {
	request := q.Request
	request.Matrix = m.At(axis, versions...)
	request.Matrix.PartOf = q.ID
	if len(q.Provision) > 0 {
		request.Matrix.Hosts = matrix.Selector{Names: q.Provision, Despite: flow.DrainFor(q.ID)}
		if err := q.install(ctx, versions[0]); err != nil {
			return "", err
		}
	}
	q.runs++
	q.note.RunID = fmt.Sprintf("%s-%02d", q.ID, q.runs)
	q.say(ctx, "Run %s: %s %s", q.note.RunID, axis, strings.Join(versions, " and "))
	var summary flow.Summary
	if err := startChild(ctx, flow.RunWorkflow, q.note.RunID, request).Get(ctx, &summary); err != nil {
		return "", fmt.Errorf("run %s failed: %s", q.note.RunID, plainly(err))
	}
	q.runCancelled = summary.Cancelled
	return summary.RunID, nil
}

// answer files the result by that activity, and tells the webhook.
func (q *inquiry) answer(ctx workflow.Context, activity string, input any) (answer flow.Answer, err error) {
	always := uncancelled(ctx)
	if err := call(always, activity, untilItWorks, input, &answer); err != nil {
		return answer, err
	}
	if err := call(always, flow.AnswerActivity, &temporal.RetryPolicy{InitialInterval: 2 * time.Second, MaximumAttempts: 6}, answer, nil); err != nil {
		workflow.GetLogger(ctx).Error("the webhook was not told of the answer", "error", err)
	}
	return answer, nil
}

// plainly gives what went wrong without Temporal's account of how it was passed on.
func plainly(err error) string {
	if failure, ok := errors.AsType[*temporal.ApplicationError](err); ok {
		return failure.Message()
	} else if temporal.IsTimeoutError(err) {
		return "its worker did not answer in time"
	}
	return err.Error()
}
