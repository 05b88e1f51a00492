package main

import (
	"io"

	"github.com/spf13/cobra"

	"loadgen/internal/analysis/compare"
	"loadgen/internal/report"
)

func (a app) compare() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "compare {BASE CANDIDATE | DIR}",
		Short: "Say whether one run or target really beats another",
		Long: `Compare two runs, or the targets of one run against its first. Levels pair by load and lengths.
Each change has a 95% interval, which needs at least two repeats or rounds on each side.`,
		Example: `  loadgen compare runs/BEFORE runs/AFTER --gate 'ttft.p50<=+10%'
  loadgen compare runs/R2 --baseline array --out comparison`,
		Args: arguments(1, 2),
	}
	format := addFormat(cmd, report.ComparisonFormats)
	verbose := addVerbose(cmd)
	scoring := addScoring(cmd)
	baseline := cmd.Flags().String("baseline", "", "the `TARGET` to measure changes from")
	out := addOut(cmd)
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		findings, err := compare.Dirs(args, *baseline, scoring.gates, scoring.Options)
		if err != nil {
			return err
		}
		if err := scoring.checkPrice(findings.Run); err != nil {
			return err
		}
		write := func(w io.Writer, f report.Format) error { return report.WriteComparison(w, findings, f) }
		if err := a.deliver(write, shown(format.Format, *verbose), *out); err != nil {
			return err
		}
		a.warn(doubtsOf(findings, *verbose))
		return findings.Err()
	}
	return cmd
}

func addOut(cmd *cobra.Command) *string {
	return cmd.Flags().String("out", "", "also write report.html and summary.json in this `DIR`")
}

// deliver writes a report to standard output, and to a folder if one is named.
func (a app) deliver(write func(io.Writer, report.Format) error, format report.Format, out string) error {
	if err := write(a.stdout, format); err != nil || out == "" {
		return err
	}
	return report.Save(out, write)
}
