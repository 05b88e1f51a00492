package main

import (
	"github.com/spf13/cobra"

	"loadgen/internal/analysis/compare"
	"loadgen/internal/report"
	"loadgen/internal/report/page"
)

func addVerbose(cmd *cobra.Command) *bool {
	return cmd.Flags().Bool("verbose", false, "print every table, not just the main one and the answer")
}

// shown returns the format to write: a table is brief unless all of it was asked for.
func shown(format report.Format, verbose bool) report.Format {
	if format == report.Table && !verbose {
		return report.Brief
	}
	return format
}

// doubtsOf returns every doubt. Only a verbose one names all of its levels and figures.
func doubtsOf(f *compare.Findings, verbose bool) []page.Doubt {
	if verbose {
		return report.Doubts(f)
	}
	return report.BriefDoubts(f)
}
