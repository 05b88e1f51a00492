package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"loadgen/internal/analysis/compare"
	"loadgen/internal/report"
	"loadgen/internal/report/page"
	"loadgen/internal/run"
	"loadgen/internal/rundir"
	"loadgen/internal/scenario"
)

func (a app) run() *cobra.Command {
	flags := scenario.NewFlags()
	cmd := &cobra.Command{
		Use:   "run [SCENARIO]",
		Short: "Measure a server and write a run directory",
		Long: `Measure a server level by level, and write a run directory.

SCENARIO is a YAML file, or a name from "loadgen scenarios". Every flag is also a scenario key
(--input-tokens is input_tokens), and flags beat the file. In counts, k is 1024.
A flag of vllm bench serve, AIPerf or GuideLLM is answered with its equivalent here.`,
		Example: `  loadgen run --url localhost:8000 --concurrency 1-16 --input-tokens 30k --output-tokens 64 \
    --slo ttft=15s,tpot=50ms
  loadgen run --rate 1-8 --duration 1m --gate 'ttft.p95<=400ms'
  loadgen run --search rate --slo ttft=500ms,tpot=50ms
  loadgen run r2-cold-recovery --dry-run`,
		// These are the verbs of vLLM, AIPerf and GuideLLM.
		SuggestFor: []string{"bench", "profile", "benchmark"},
		Args:       arguments(0, 1),
		ValidArgsFunction: func(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
			return scenario.BuiltIns(), cobra.ShellCompDirectiveDefault
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.measure(cmd.Context(), scenario.Read(strings.Join(args, ""), flags))
		},
	}
	for _, group := range flags.Groups {
		cmd.Flags().AddFlagSet(group)
	}
	cmd.SetUsageFunc(func(cmd *cobra.Command) error {
		usage := "Usage:\n  " + cmd.UseLine() + "\n"
		for _, group := range append([]*pflag.FlagSet{flags.Common()}, flags.Groups...) {
			usage += "\n" + group.Name() + ":\n" + group.FlagUsagesWrapped(page.Width)
		}
		_, err := fmt.Fprintf(cmd.OutOrStdout(), "%s\nExamples:\n%s\n", usage, cmd.Example)
		return err
	})
	return cmd
}

func (a app) measure(ctx context.Context, in *scenario.Input) error {
	setup, err := run.New(in, a.console)
	if err != nil {
		return err
	}
	if setup.Scenario.DryRun {
		plan, err := setup.Describe(ctx)
		_, writeErr := io.WriteString(a.stdout, plan)
		return cmp.Or(err, writeErr)
	}
	result, err := setup.Run(ctx, a.stderr)
	if result.Findings != nil {
		writeErr := a.conclude(result.Findings, setup.Scenario.Verbose)
		return cmp.Or(err, writeErr, result.Findings.Err())
	}
	if err == nil {
		a.console.Printf("shard %d of %d is done; when all are, run: loadgen merge %s",
			setup.Shard.Index, setup.Shard.Count, result.Dir)
	}
	return err
}

// conclude shows the findings of a run directory that has just been written.
func (a app) conclude(f *compare.Findings, verbose bool) error {
	err := report.Write(a.stdout, f, shown(report.Table, verbose))
	a.warn(doubtsOf(f, verbose))
	if rundir.HasManifest(f.Dir) {
		a.console.Printf("saved in %s; open %s", f.Dir, filepath.Join(f.Dir, rundir.ReportFile))
		if !f.Complete && f.Manifest.Shards == 0 {
			a.console.Printf("to measure the rest with the same settings: loadgen run --resume %s", f.Dir)
		}
	} else {
		a.console.Printf("saved in %s, from where --after-run has taken it", f.Dir)
	}
	return err
}
