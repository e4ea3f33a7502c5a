package workflows

import (
	"fmt"

	"go.temporal.io/sdk/workflow"

	"github.com/gpusoak/gpusoak/internal/cell"
	"github.com/gpusoak/gpusoak/internal/flow"
)

// narrow runs rounds of trials until the search wants no more, by when it has stored what it learned.
func narrow(ctx workflow.Context, question flow.Question) error {
	id := workflow.GetInfo(ctx).OriginalRunID
	question.Prefix = "narrow-" + id[max(len(id)-8, 0):]
	tried := map[string]bool{}
	for {
		var trials []cell.Cell
		if err := call(ctx, flow.TrialsActivity, untilItWorks, question, &trials); err != nil || len(trials) == 0 {
			return err
		}
		for _, c := range trials {
			if tried[c.ID] {
				return fmt.Errorf("the trial of %s left no result", c.Title)
			}
			tried[c.ID] = true
		}
		soakAll(ctx, question.Run, trials, func() bool { return isCancelled(ctx) })
	}
}
