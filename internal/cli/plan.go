package cli

import (
	"io"
	"time"

	"github.com/spf13/cobra"

	"github.com/gpusoak/gpusoak/internal/fleet"
	"github.com/gpusoak/gpusoak/internal/matrix"
	"github.com/gpusoak/gpusoak/internal/plan"
	"github.com/gpusoak/gpusoak/internal/report"
	"github.com/gpusoak/gpusoak/kernels"
)

func planCommand(a *app) *cobra.Command {
	var overrides matrix.Overrides
	cmd := &cobra.Command{
		Use:     "plan FILE",
		Short:   "Show a matrix's cells, where each would run, and how long that takes",
		Example: "  gpusoak plan matrix.yaml\n  gpusoak plan matrix.yaml --simulate --window 2h",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			m, err := loadMatrix(args[0], overrides)
			if err != nil {
				return err
			}
			s, err := a.openStore(cmd.Context())
			if err != nil {
				return err
			}
			_, hosts, err := a.reachableHosts(cmd.Context(), s)
			if err != nil {
				return err
			}
			p, err := a.makePlan(m, hosts)
			if err != nil {
				return err
			}
			return a.emit(p, func(w io.Writer, style report.Style) error { return report.PlanText(w, p, style) })
		},
	}
	a.addMatrixFlags(cmd, &overrides)
	addSettings(cmd.Flags(), ofStore|ofTemporal|ofHost|ofWorker)
	return cmd
}

func (a *app) addMatrixFlags(cmd *cobra.Command, o *matrix.Overrides) {
	cmd.Flags().Var(durationFlag{&o.Duration}, "duration", "of every cell, in place of the file's")
	cmd.Flags().StringSliceVar(&o.Scenarios, "scenario", nil, "run only these scenarios")
	cmd.Flags().StringVar(&o.Hosts, "hosts", "", "run only on these hosts: names, or labels as in pool=canary")
	cmd.Flags().Var(durationFlag{&o.Window}, "window", "fit the run into this time, and stop it then")
	a.addSimulate(cmd)
}

func loadMatrix(path string, overrides matrix.Overrides) (*matrix.Matrix, error) {
	m, err := matrix.Load(path, kernels.Scenarios())
	if err == nil {
		err = m.Apply(overrides)
	}
	return m, usage(err)
}

func (a *app) makePlan(m *matrix.Matrix, hosts []fleet.Host) (*plan.Plan, error) {
	p, err := plan.Make(m, hosts, kernels.Scenarios(), time.Now())
	if err != nil {
		return nil, usage(err)
	}
	p.Simulated = a.simulate
	return p, nil
}
