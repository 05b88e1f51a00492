package main

import (
	"os"

	"github.com/spf13/cobra"

	"loadgen/internal/scenario"
	"loadgen/internal/sim/demo"
)

func (a app) demo() *cobra.Command {
	flags := scenario.NewFlags()
	cmd := &cobra.Command{
		Use:   "demo",
		Short: "Compare two simulated KV-cache disks, with nothing installed",
		Long: `Compare three built-in simulated servers of an 8B model: KV cache on a local NVMe drive, on an
array, and recomputed. They run at the speed of life, for under a minute. No figure is from hardware.`,
		Args: arguments(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			if demo.IsServer() {
				return demo.Serve(os.Stdin, a.stdout)
			}
			text, stop, err := demo.Start()
			if err != nil {
				return err
			}
			defer stop()
			a.console.Printf("SIMULATED: %s", demo.Hardware())
			return a.measure(cmd.Context(), scenario.Parse("demo", text, flags))
		},
	}
	for _, group := range flags.Groups {
		for _, name := range []string{"out", "verbose"} {
			if flag := group.Lookup(name); flag != nil {
				cmd.Flags().AddFlag(flag)
			}
		}
	}
	return cmd
}
