package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/gpusoak/gpusoak/internal/counter"
	"github.com/gpusoak/gpusoak/internal/report"
	"github.com/gpusoak/gpusoak/internal/result"
	"github.com/gpusoak/gpusoak/internal/selftest"
	"github.com/gpusoak/gpusoak/kernels"
)

func selftestCommand(a *app) *cobra.Command {
	var t target
	cmd := &cobra.Command{
		Use:   "selftest",
		Short: "Plant every kind of leak on this host, and show which were caught and how fast",
		Long: `Plant every kind of leak on this host, and show which were caught, at what slope and how fast. It is the
proof that a pass here means something. It exits 0 if all were caught and a clean soak passed, and otherwise 3.
A scenario whose library this host lacks is skipped.`,
		Example: "  gpusoak selftest\n  gpusoak selftest --gpu 3 --cuda 12.9",
		Args:    cobra.NoArgs,
		RunE:    func(cmd *cobra.Command, _ []string) error { return a.selftest(cmd.Context(), t) },
	}
	a.addTargetFlags(cmd, &t)
	return cmd
}

func (a *app) selftest(ctx context.Context, t target) error {
	var outcomes []selftest.Outcome
	for i, check := range selftest.Checks {
		c, err := check.Cell(kernels.Scenarios())
		if err != nil {
			return err
		}
		soaked, dir, err := a.soakHere(ctx, c, t, "")
		if ctx.Err() != nil || err != nil && i == 0 {
			return cmp.Or(ctx.Err(), err)
		} else if err != nil {
			soaked.Verdict, soaked.Reason = result.Error, err.Error()
		}
		outcome := check.Judge(soaked.Cell)
		if lack, ok := errors.AsType[cannotRunError](err); ok {
			outcome = check.Unplaced(kernels.Scenarios(), lack.reason)
		}
		a.say("[%d/%d] planted %s: %s", i+1, len(selftest.Checks), check.Name, outcome.Verdict)
		if outcome.OK {
			_ = os.RemoveAll(string(dir)) // only the samples of a failed check are worth keeping
		} else if dir != "" {
			outcome.Reason += "; its samples are in " + string(dir)
		}
		outcomes = append(outcomes, outcome)
	}
	verdict := selftest.Verdict(outcomes)
	return a.conclude(verdict, struct {
		versioned
		Verdict   result.Verdict     `json:"verdict"`
		Simulated bool               `json:"simulated"`
		Checks    []selftest.Outcome `json:"checks"`
	}{current, verdict, a.simulate, outcomes}, func(w io.Writer, _ report.Style) error { return a.writeSelftest(w, outcomes) })
}

func (a *app) writeSelftest(w io.Writer, outcomes []selftest.Outcome) error {
	rows := [][]string{{"PLANTED", "IN", "RESULT", "SEEN IN", "PER ITERATION", "TRUTH", "AFTER A LOAD OF"}}
	var skips, failures string
	for _, o := range outcomes {
		row := []string{o.Name, o.Scenario, "caught", cmp.Or(o.Counter, "-"), "-", "-", o.Load.String()}
		if o.Slope != nil {
			row[4] = counter.Amount(o.Unit, o.Slope.Value)
		}
		if o.Truth != 0 {
			row[5] = counter.Amount(o.Unit, o.Truth)
		}
		switch {
		case o.Verdict == result.Skipped:
			row[2], row[6] = "skipped", "-"
			skips += fmt.Sprintf("Not checked: %s\n", o.Reason)
		case !o.OK:
			row[2] = "FAILED"
			failures += fmt.Sprintf("With %s planted the verdict was %s: %s\n", o.Name, o.Verdict, o.Reason)
		case o.Plant == nil:
			row[2] = "passed"
		}
		rows = append(rows, row)
	}
	if err := writeTable(w, rows); err != nil {
		return err
	}
	_, err := fmt.Fprint(w, "\n", printableLines(skips+cmp.Or(failures, "Every plant was caught and the clean soak passed"+a.simulatedNote()+".\n")))
	return err
}
