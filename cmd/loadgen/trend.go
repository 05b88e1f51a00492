package main

import (
	"io"

	"github.com/spf13/cobra"

	"loadgen/internal/analysis/trend"
	"loadgen/internal/report"
)

func (a app) trend() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "trend DIR",
		Short: "Gate the newest run in a folder against the nights before it",
		Long: `Follow the runs in a folder, grouped by scenario name. The newest of each is gated against the spread
of the nights before it: exit 3 if it is worse, and 4 if it is invalid, unfinished or damaged.`,
		Example: "  loadgen trend runs\n  loadgen trend history --name nightly --format md --out trend",
		Args:    arguments(1, 1),
	}
	format := addFormat(cmd, report.TrendFormats)
	verbose := addVerbose(cmd)
	out := addOut(cmd)
	name := cmd.Flags().String("name", "", "follow only the scenario with this `NAME`")
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		t, err := trend.Load(args[0], trend.Options{Name: *name, Out: *out})
		if err != nil {
			return err
		}
		write := func(w io.Writer, f report.Format) error { return report.WriteTrend(w, t, f) }
		if err := a.deliver(write, shown(format.Format, *verbose), *out); err != nil {
			return err
		}
		if *verbose {
			a.warn(report.TrendDoubts(t))
		} else {
			a.warn(report.BriefTrendDoubts(t))
		}
		return t.Err()
	}
	return cmd
}
