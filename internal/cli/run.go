package cli

import (
	"cmp"
	"errors"

	"github.com/spf13/cobra"

	"github.com/gpusoak/gpusoak/internal/matrix"
)

func runCommand(a *app) *cobra.Command {
	var overrides matrix.Overrides
	var detach bool
	var rerun, junit string
	cmd := &cobra.Command{
		Use:   "run FILE",
		Short: "Soak every cell of a matrix, and report",
		Long: `Soak every cell of a matrix, and report. Ctrl-C cancels the run and keeps what it has found so far.
If this command is killed, the run goes on; 'gpusoak status --watch' finds it again.`,
		Example: `  gpusoak run matrix.yaml --store s3://soaks/nightly
  gpusoak run matrix.yaml --duration 1m --scenario async-copy
  gpusoak run --rerun latest`,
		Args: func(cmd *cobra.Command, args []string) error {
			if rerun != "" && len(args) > 0 {
				return errors.New("--rerun takes its cells from the earlier run, so it needs no FILE")
			} else if rerun != "" {
				return nil
			}
			return cobra.ExactArgs(1)(cmd, args)
		},
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			ctx, l := cmd.Context(), &launch{app: a}
			if rerun != "" {
				err = l.prepareRerun(ctx, rerun)
			} else if l.request.Matrix, err = loadMatrix(args[0], overrides); err == nil {
				err = l.prepare(ctx)
			}
			if err != nil {
				return err
			}
			if detach && l.canStart() {
				return l.detach(ctx)
			}
			finished, err := l.finish(ctx)
			if err != nil {
				return err
			}
			if junit != "" {
				err = writeReportFile(ctx, junit, "junit", l.run, finished)
			}
			return cmp.Or(err, a.concludeRun(l.run, finished))
		},
	}
	a.addMatrixFlags(cmd, &overrides)
	cmd.Flags().BoolVar(&detach, "detach", false, "start the run, print its ID and return")
	cmd.Flags().StringVar(&rerun, "rerun", "", "run only the cells that this run (or latest) left as error or inconclusive")
	cmd.Flags().StringVar(&junit, "junit", "", "also write the report to this file as JUnit XML")
	for _, flag := range []string{"duration", "scenario", "hosts", "window"} {
		cmd.MarkFlagsMutuallyExclusive("rerun", flag)
	}
	cmd.MarkFlagsMutuallyExclusive("detach", "junit")
	addSettings(cmd.Flags(), ofStore|ofTemporal|ofHost|ofWorker|ofRun)
	return cmd
}
