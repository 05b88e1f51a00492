package run

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"syscall"
	"time"

	"loadgen/internal/support/sched"
	"loadgen/pkg/metrics"
	"loadgen/pkg/stream"
)

// refusalsTolerated is how many requests in a row, beyond those in flight, may find no server.
const refusalsTolerated = 1000

// failures are the signs, among a cell's requests, that its server is dying.
type failures struct {
	// refused counts the latest requests that found no server.
	refused atomic.Int64
	// failed is set once a request has failed, and broken once a connection has been refused or cut.
	failed, broken atomic.Bool
}

// add returns how many requests in a row have found no server.
func (f *failures) add(r *metrics.Record) (refused int) {
	status := stream.Status(r.Status)
	if status != stream.OK && status != stream.Cancelled {
		f.failed.Store(true)
	}
	if status == stream.ConnectError || status == stream.Truncated {
		f.broken.Store(true)
	}
	if status != stream.ConnectError {
		f.refused.Store(0)
		return 0
	}
	return int(f.refused.Add(1))
}

// withConnections opens the cell's connections before its clock starts. It does not let
// a cell end whose server has died, since resuming would then keep it.
func (m *meter) withConnections(ctx context.Context, c *measurement, inner func() error) error {
	t := c.target
	if m.connected != t {
		m.hangUp(ctx)
		m.connected = t
	}
	urls := len(t.Settings.URLs)
	for _, class := range t.traffic() {
		each := (m.shards.Share(class.connections(c.Cell)) + urls - 1) / urls
		for i := range urls {
			if err := class.connect(ctx, i, each); err != nil {
				return err
			}
		}
	}
	if err := inner(); err != nil {
		return err
	}
	// A server whose engine has died answers with errors for a moment before it exits.
	if len(t.Settings.Serve) > 0 && c.failures.failed.Load() && !sched.Sleep(ctx, dyingTime) {
		return context.Cause(ctx)
	}
	if c.failures.broken.Load() {
		return t.checkReachable(ctx)
	}
	return nil
}

// hangUp closes the idle connections.
func (m *meter) hangUp(ctx context.Context) {
	if m.connected != nil {
		m.connected.hangUp(ctx)
		m.connected = nil
	}
}

func (t *target) hangUp(ctx context.Context) {
	for _, class := range t.traffic() {
		for i := range t.Settings.URLs {
			_ = class.servers.Connect(ctx, i, 0) // it opens none, so it cannot fail
		}
	}
}

// connect keeps trying for the target's Wait, since a level's hook may have restarted the server.
func (t *target) connect(ctx context.Context, index, connections int) error {
	deadline := time.Now().Add(t.Settings.Wait)
	for {
		err := t.servers.Connect(ctx, index, connections)
		// A limit of our own shows as client_error in the records, and makes the level invalid.
		if err == nil || errors.Is(err, syscall.EMFILE) || errors.Is(err, syscall.EADDRNOTAVAIL) {
			return nil
		}
		if !time.Now().Before(deadline) || !sched.Sleep(ctx, 250*time.Millisecond) {
			return t.gone(index, err)
		}
	}
}

// checkReachable fails if a new connection cannot be made to each server.
func (t *target) checkReachable(ctx context.Context) error {
	t.hangUp(ctx)
	for i := range t.Settings.URLs {
		if err := t.servers.Connect(ctx, i, 1); err != nil {
			return t.gone(i, err)
		}
	}
	return nil
}

func (t *target) gone(index int, err error) error {
	return lostError{fmt.Errorf("cannot reach %s any more: %w; restart it, then continue with --resume",
		t.Settings.URLs[index], err)}
}
