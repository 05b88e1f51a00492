package main

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"loadgen/internal/scenario"
	"loadgen/internal/support/exit"
)

func (a app) scenarios() *cobra.Command {
	return &cobra.Command{
		Use:       "scenarios [NAME]",
		Short:     "List the built-in scenarios, or print one to edit",
		Example:   "  loadgen scenarios\n  loadgen scenarios r2-cold-recovery > r2.yaml",
		Args:      arguments(0, 1),
		ValidArgs: scenario.BuiltIns(),
		RunE: func(_ *cobra.Command, args []string) error {
			if len(args) == 1 {
				text, err := scenario.BuiltIn(args[0])
				if err != nil {
					return exit.Errorf(exit.BadInput,
						"%q is not one of %s", args[0], strings.Join(scenario.BuiltIns(), ", "))
				}
				_, err = a.stdout.Write(text)
				return err
			}
			for _, name := range scenario.BuiltIns() {
				text, _ := scenario.BuiltIn(name)
				summary, _, _ := strings.Cut(strings.TrimPrefix(string(text), "# "), "\n")
				if _, err := fmt.Fprintf(a.stdout, "%-18s %s\n", name, summary); err != nil {
					return err
				}
			}
			return nil
		},
	}
}
