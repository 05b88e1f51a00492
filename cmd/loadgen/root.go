package main

import (
	"strings"

	"github.com/spf13/cobra"

	"loadgen/internal/report"
	"loadgen/internal/report/page"
	"loadgen/internal/support/exit"
	"loadgen/internal/support/version"
)

func (a app) root() *cobra.Command {
	cobra.EnableCommandSorting = false
	root := &cobra.Command{
		Use: "loadgen",
		Long: `loadgen measures how an OpenAI-compatible LLM server behaves under load: TTFT, TBT and
goodput per level. A number that it prints is either right or marked as doubtful, with the reason.

Exit codes: 0 done, 1 could not run, 2 bad input, 3 a gate failed, 4 a level is invalid,
5 a gate is undecided, 130 or 143 interrupted.`,
		Example: `  loadgen demo
  loadgen run --url localhost:8000 --concurrency 1-16 --input-tokens 30k --output-tokens 64`,
		Version:                    version.String(),
		SilenceErrors:              true,
		SilenceUsage:               true,
		SuggestionsMinimumDistance: 2,
		Args: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 {
				return nil
			}
			suggestions := append(cmd.SuggestionsFor(args[0]), "--help")
			return exit.Errorf(exit.BadInput, "%q is not a command; try: loadgen %s", args[0], suggestions[0])
		},
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	root.SetOut(a.stdout)
	root.SetErr(a.stderr)
	root.AddCommand(a.run(), a.demo(), a.report(), a.compare(), a.trend(), a.merge(), a.scenarios(), a.sim())
	return root
}

// arguments refuses too few or too many, among them the value that pflag leaves behind a switch.
func arguments(least, most int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		usage := "usage: " + strings.TrimSuffix(cmd.UseLine(), " [flags]")
		switch {
		case len(args) < least:
			return exit.Errorf(exit.BadInput, "an argument is missing; %s", usage)
		case len(args) > most:
			return exit.Errorf(exit.BadInput, "too many arguments; join a list with commas, quote a value that has "+
				"spaces, and give a switch its value with =\n%s", usage)
		}
		return nil
	}
}

// A formatFlag is --format, among a command's own choices.
type formatFlag struct {
	report.Format
	choices []report.Format
}

func addFormat(cmd *cobra.Command, choices []report.Format) *formatFlag {
	f := &formatFlag{report.Table, choices}
	cmd.Flags().Var(f, "format", "one of "+report.Names(choices))
	names := strings.Split(report.Names(choices), ", ")
	_ = cmd.RegisterFlagCompletionFunc("format", cobra.FixedCompletions(names, cobra.ShellCompDirectiveNoFileComp))
	return f
}

func (f *formatFlag) String() string { return string(f.Format) }
func (f *formatFlag) Type() string   { return "FORMAT" }

func (f *formatFlag) Set(text string) (err error) {
	f.Format, err = report.ParseFormat(text, f.choices)
	return err
}

// warn prints the doubts, below whatever went to standard output.
func (a app) warn(doubts []page.Doubt) {
	for _, d := range doubts {
		if !a.console.HasWarned(d.Text) {
			a.console.Printf("%s: %s: %s", strings.ToLower(d.Kind()), d.Where, d.Text)
		}
	}
}
