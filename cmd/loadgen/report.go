package main

import (
	"github.com/spf13/cobra"

	"loadgen/internal/analysis"
	"loadgen/internal/analysis/compare"
	"loadgen/internal/report"
)

func (a app) report() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "report DIR",
		Short: "Rebuild a run's results from its records",
		Long: `Rebuild a run's results from its records, to standard output. The run directory is not changed.
The exit code judges the run only if --gate is given, which replaces the run's own gates.`,
		Example: "  loadgen report runs/NAME --slo ttft=2s\n  loadgen report runs/NAME --format junit > junit.xml",
		Args:    arguments(1, 1),
	}
	format := addFormat(cmd, report.RunFormats)
	verbose := addVerbose(cmd)
	scoring := addScoring(cmd)
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		run, err := analysis.Load(args[0], scoring.Options)
		if err != nil {
			return err
		}
		if err := scoring.checkPrice(run); err != nil {
			return err
		}
		opts, err := compare.Saved(run, scoring.Options)
		if err != nil {
			return err
		}
		if len(scoring.gates) > 0 {
			opts.Gates = scoring.gates
		}
		findings := compare.Judge(run, opts)
		if err := report.Write(a.stdout, findings, shown(format.Format, *verbose)); err != nil {
			return err
		}
		a.warn(doubtsOf(findings, *verbose))
		if len(scoring.gates) == 0 {
			return nil
		}
		return findings.Err()
	}
	return cmd
}
