package interop

import (
	"fmt"
	"math"
	"strconv"
	"testing"

	"loadgen/internal/testkit"
)

// TestTheSizeOfAnLMCacheTier searches a memory tier that starts with another run's prompts in it.
func TestTheSizeOfAnLMCacheTier(t *testing.T) {
	const (
		kvBytesPerToken = 46080
		// A session of 560 tokens has two whole chunks.
		sessionBytes = 2 * 256 * kvBytesPerToken
		tierGiB      = 0.2
		// LMCache evicts a fifth of the tier once it is this full.
		watermark = 0.8
	)
	room := tierGiB * (1 << 30) * watermark / sessionBytes
	l := newLab(t, "lmcache")
	port, httpPort := strconv.Itoa(testkit.FreePort(t)), strconv.Itoa(testkit.FreePort(t))
	l.server(t, "lmcache", port, "--http-port", httpPort, "--l1-size-gb", fmt.Sprint(tierGiB),
		"--eviction-policy", "LRU", "--eviction-trigger-watermark", fmt.Sprint(watermark))
	l.start(t, "vllm", "--no-enable-prefix-caching", "--kv-transfer-config", lmcacheConnector(port))
	// A reply of one token may have no text, and would then fail its step.
	flags := fmt.Sprintf("--input-tokens 560 --output-tokens 4 --concurrency 1 --kv-bytes-per-token %d "+
		"--metrics-url 127.0.0.1:%s ", kvBytesPerToken, httpPort)

	mixed := l.run(t, flags+"--sessions 3 --hit-ratio 50% --requests 6").Exits(0).Levels()[0]
	if mixed.HitTTFT == nil || mixed.MissTTFT == nil || mixed.HitTTFT.Max >= mixed.MissTTFT.Min {
		t.Fatalf("no limit lies between the TTFTs of hits, %+v, and of misses, %+v", mixed.HitTTFT, mixed.MissTTFT)
	}
	// The geometric mean leaves as much room for the machine to speed up as to slow down.
	slo := fmt.Sprintf("--slo ttft=%.0fms", math.Sqrt(mixed.HitTTFT.P50*mixed.MissTTFT.P50))

	found := l.run(t, flags+"--search sessions --sessions 4-16 "+slo).Exits(0).Summary().Search
	if found.Best == nil || int(*found.Best) != int(room) || !found.Confirmed || found.AtLeast {
		t.Fatalf("the tier has room for %.1f sessions: %s", room, found.Message)
	}
	if size := found.WorkingSet; size.Tokens != 560*int(room) || *size.Bytes != float64(size.Tokens*kvBytesPerToken) {
		t.Errorf("the working set is %s", size)
	}
}
