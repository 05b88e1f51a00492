package main

import (
	"cmp"

	"github.com/spf13/cobra"

	"loadgen/internal/analysis"
	"loadgen/internal/analysis/compare"
	"loadgen/internal/report"
	"loadgen/internal/run/shard"
	"loadgen/internal/support/exit"
)

func (a app) merge() *cobra.Command {
	var verbose *bool
	cmd := &cobra.Command{
		Use:   "merge DIR",
		Short: "Join the shards in a folder into one run",
		Long: `Join the raw records of a run's shards into one ordinary run, in the same folder, and only then apply
its SLO and gates. The exit code is the one that a single process would have had.`,
		Example: "  srun -N3 loadgen run sweep.yaml --out /shared/run\n  loadgen merge /shared/run",
		Args:    arguments(1, 1),
		RunE: func(_ *cobra.Command, args []string) error {
			if err := shard.Merge(args[0]); err != nil {
				return err
			}
			run, err := analysis.Load(args[0], analysis.Options{})
			if err != nil {
				return err
			}
			judging, err := compare.Saved(run, analysis.Options{})
			if err != nil {
				return err
			}
			findings := compare.Judge(run, judging)
			publishErr := report.Publish(findings, run.Dir)
			writeErr := a.conclude(findings, *verbose)
			if err := cmp.Or(publishErr, writeErr); err != nil {
				return err
			}
			if !run.HasEnded() {
				return exit.Errorf(exit.CannotRun, "the shards did not finish; the levels that they did finish are merged")
			}
			return cmp.Or(run.PointsErr(), findings.Err())
		},
	}
	verbose = addVerbose(cmd)
	return cmd
}
