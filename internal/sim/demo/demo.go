// Package demo stages a small storage comparison on three simulated servers, at the speed of life.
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
	"loadgen/internal/support/units"
)

//go:embed demo.yaml
var template string

// The read bandwidths, in bytes a second, are those of one PCIe 4 NVMe drive and of an array on a 100 Gb/s link.
const (
	localBandwidth = 6.5e9
	arrayBandwidth = 10.5e9
)

// Hardware says what is simulated.
func Hardware() string {
	return fmt.Sprintf("an 8B model on one GPU, with KV on local NVMe (%s/s), on an array (%s/s) or recomputed",
		units.Size(localBandwidth), units.Size(arrayBandwidth))
}

// config describes a server whose only cache is a disk, so that every hit is a read. With no bandwidth it has none.
func config(diskBandwidth int64) sim.Config {
	c := sim.Default()
	c.Model = "sim-8b"
	c.PrefillRate = 16_000
	c.ChunkTokens = 2048
	c.CopyBandwidth = 50e9 // PCIe 5, 16 lanes
	c.GPUBytes = 0
	if diskBandwidth > 0 {
		c.DiskBytes = 4e12
		c.DiskBandwidth = diskBandwidth
	}
	return c
}

// serverVariable is set in the environment of the process that runs the servers.
const serverVariable = "LOADGEN_DEMO_SERVER"

// servers lists the three servers, each with the placeholder for its address in demo.yaml.
var servers = []struct {
	placeholder   string
	diskBandwidth int64
}{
	{"$LOCAL", localBandwidth},
	{"$ARRAY", arrayBandwidth},
	{"$RECOMPUTE", 0},
}

// IsServer reports whether this process is the one that Start started.
func IsServer() bool { return os.Getenv(serverVariable) != "" }

// Start starts the servers, and returns the scenario that compares them.
func Start() (scenario []byte, stop func(), err error) {
	self, err := os.Executable()
	if err != nil {
		return nil, nil, err
	}
	cmd := exec.CommandContext(context.Background(), self, "demo")
	cmd.Env = append(os.Environ(), serverVariable+"=1")
	cmd.Stderr = os.Stderr
	// With a process group of their own, the servers do not get the Ctrl-C that is meant for the client.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	lifeline, err := cmd.StdinPipe()
	if err != nil {
		return nil, nil, err
	}
	stop = func() {
		_ = lifeline.Close()
		_ = cmd.Wait()
	}
	scenario, err = startAndReadScenario(cmd)
	if err != nil {
		stop()
		return nil, nil, fmt.Errorf("cannot start the simulated servers: %w", err)
	}
	return scenario, stop, nil
}

// startAndReadScenario starts the servers' process, and waits for the scenario that Serve writes.
func startAndReadScenario(cmd *exec.Cmd) ([]byte, error) {
	out, err := cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	var scenario []byte
	err = json.NewDecoder(out).Decode(&scenario)
	return scenario, err
}

// Serve writes the scenario to out, and runs its three servers on loopback until lifeline ends.
// The lifeline is a pipe from the client, so it ends even if the client is killed.
func Serve(lifeline io.Reader, out io.Writer) error {
	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	scenario, err := Stage(func(config sim.Config) (string, error) {
		listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
		if err != nil {
			return "", fmt.Errorf("the demo needs three ports on loopback: %w", err)
		}
		// If a server fails, the client reports that it cannot be reached.
		go func() { _ = sim.Serve(ctx, listener, config) }()
		return listener.Addr().String(), nil
	})
	if err != nil {
		return err
	}
	if err := json.NewEncoder(out).Encode([]byte(scenario)); err != nil {
		return err
	}
	_, err = io.Copy(io.Discard, lifeline)
	return err
}

// Stage has host start each of the servers, and returns the scenario that compares them.
func Stage(host func(sim.Config) (address string, err error)) (scenario string, err error) {
	scenario = template
	for _, server := range servers {
		address, err := host(config(server.diskBandwidth))
		if err != nil {
			return "", err
		}
		scenario = strings.ReplaceAll(scenario, server.placeholder, address)
	}
	return scenario, nil
}
