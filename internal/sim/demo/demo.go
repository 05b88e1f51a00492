// Package demo stages the R2 storage comparison on three simulated servers.
// They run in a second process, or their work would count as the client's delay.
package demo

import (
	"context"
	_ "embed"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"strings"
	"syscall"

	"loadgen/internal/sim"
)

//go:embed demo.yaml
var template string

// TimeScale makes over half an hour of R2 fit in half a minute.
const TimeScale = 100

const serverVariable = "LOADGEN_DEMO_SERVER"

// IsServer reports whether this process is the one that Start started.
func IsServer() bool { return os.Getenv(serverVariable) != "" }

// Start starts the servers, and returns the scenario that compares them.
func Start() (scenario []byte, stop func(), err error) {
	self, err := os.Executable()
	if err != nil {
		return nil, nil, err
	}
	cmd := exec.CommandContext(context.Background(), self, "demo")
	cmd.Env, cmd.Stderr = append(os.Environ(), serverVariable+"=1"), os.Stderr
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true} // Ctrl-C is for the client
	lifeline, err := cmd.StdinPipe()
	if err != nil {
		return nil, nil, err
	}
	out, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err == nil {
		err = json.NewDecoder(out).Decode(&scenario)
	}
	stop = func() { _, _ = lifeline.Close(), cmd.Wait() }
	if err != nil {
		stop()
		return nil, nil, fmt.Errorf("cannot start the simulated servers: %w", err)
	}
	return scenario, stop, nil
}

// Serve writes the scenario, and serves its three arms on loopback until the
// lifeline ends, which it does however the client does.
func Serve(lifeline io.Reader, out io.Writer) error {
	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	text := template
	for name, bandwidth := range map[string]int64{"LOCAL": sim.R2Local, "ARRAY": sim.R2Array, "RECOMPUTE": 0} {
		listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
		if err != nil {
			return fmt.Errorf("the demo needs three ports on loopback: %w", err)
		}
		config := sim.R2(bandwidth)
		config.TimeScale = TimeScale
		go func() { _ = sim.Serve(ctx, listener, config) }() // a failure shows as a server that cannot be reached
		text = strings.ReplaceAll(text, "$"+name, listener.Addr().String())
	}
	if err := json.NewEncoder(out).Encode([]byte(text)); err != nil {
		return err
	}
	_, err := io.Copy(io.Discard, lifeline)
	return err
}
