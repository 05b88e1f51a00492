// Package demo stages the R2 storage comparison on three simulated servers.
package demo

import (
	"context"
	_ "embed"
	"fmt"
	"net"
	"strings"

	"loadgen/internal/sim"
)

//go:embed demo.yaml
var template string

// TimeScale makes half an hour of R2 fit in half a minute.
const TimeScale = 100

// Start serves the three arms on loopback until ctx ends, and returns the
// scenario that compares them.
func Start(ctx context.Context) (scenario []byte, err error) {
	text := template
	for name, bandwidth := range map[string]int64{"LOCAL": sim.R2Local, "ARRAY": sim.R2Array, "RECOMPUTE": 0} {
		listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
		if err != nil {
			return nil, fmt.Errorf("the demo needs three ports on loopback: %w", err)
		}
		config := sim.R2(bandwidth)
		config.TimeScale = TimeScale
		go func() { _ = sim.Serve(ctx, listener, config) }() // a failure shows as a server that cannot be reached
		text = strings.ReplaceAll(text, "$"+name, listener.Addr().String())
	}
	return []byte(text), nil
}
