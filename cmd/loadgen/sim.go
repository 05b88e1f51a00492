package main

import (
	"fmt"
	"net"

	"github.com/spf13/cobra"

	"loadgen/internal/sim"
)

func (a app) sim() *cobra.Command {
	config := sim.Default()
	cmd := &cobra.Command{
		Use:   "sim",
		Short: "Serve a simulated LLM server to try things on",
		Long: `Serve a small model of a batching LLM server: chunked prefill that stalls decoding, a step time that
grows with the batch, and KV cache in the GPU, in memory and on a disk. It runs until interrupted.`,
		Example: "  loadgen sim &\n  loadgen sim --gpu-cache 0 --disk-cache 1TB --disk-bandwidth 6.78GB/s --time-scale 10",
		Args:    arguments(0, 0),
	}
	address := cmd.Flags().String("listen", "127.0.0.1:8000", "the `ADDRESS` to serve on; port 0 picks a free one")
	cmd.Flags().AddFlagSet(config.Flags())
	cmd.Flags().SortFlags = false
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		listener, err := new(net.ListenConfig).Listen(cmd.Context(), "tcp", *address)
		if err != nil {
			return fmt.Errorf("%w; choose another address with --listen", err)
		}
		a.console.Printf("serving simulated model %s on http://%s", config.Model, listener.Addr())
		return sim.Serve(cmd.Context(), listener, config)
	}
	return cmd
}
