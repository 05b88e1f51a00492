package run

import (
	"context"
	"hash/crc32"
	"testing"
	"testing/cryptotest"
	"time"

	"loadgen/pkg/stream"
	"loadgen/pkg/workload"
)

// A generated case has to go the same way each time that it runs. Virtual time leaves two things
// to chance: the run's salt, and the order of whatever happens at the same instant.

// fixSalts makes the salts of a test's runs follow from the test's name.
func fixSalts(t *testing.T) {
	cryptotest.SetGlobalRandom(t, uint64(crc32.ChecksumIEEE([]byte(t.Name()))))
}

// inFixedOrder delays the start and the end of each request by a few microseconds that follow from
// its id, so that no two coincide.
type inFixedOrder struct{ workload.Sender }

const longestDelay = 20 * time.Microsecond

func (s inFixedOrder) Send(ctx context.Context, req stream.Request) stream.Result {
	delay := 1 + time.Duration(crc32.ChecksumIEEE([]byte(req.ID)))%longestDelay
	ready := req.Ready
	req.Ready = func() {
		if ready != nil {
			ready()
		}
		time.Sleep(delay)
	}
	defer time.Sleep(delay)
	return s.Sender.Send(ctx, req)
}
