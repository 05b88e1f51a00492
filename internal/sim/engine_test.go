package sim

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

// session returns a prompt that shares nothing with another index's.
func session(index, tokens int) (p prompt) {
	p.addToken(fmt.Sprint(index))
	p.addText(strings.Repeat(" a", tokens-1))
	return p
}

func started(t *testing.T, c Config) *engine {
	e := newEngine(c)
	go e.run(t.Context())
	return e
}

// generate submits a prompt. It returns when each token came, and how many tokens were cached.
func generate(e *engine, p prompt, want int) (times []time.Duration, cached int) {
	began := time.Now()
	r := e.submit(p, want)
	for made := 0; made < want; {
		<-r.more
		made, cached = e.progress(r)
		for len(times) < made {
			times = append(times, time.Since(began))
		}
	}
	return times, cached
}

// medianTTFT submits the prompts at once and returns their median TTFT in seconds.
func medianTTFT(e *engine, prompts []prompt) float64 {
	ttfts := make([]float64, len(prompts))
	var wg sync.WaitGroup
	for i, p := range prompts {
		wg.Go(func() {
			times, _ := generate(e, p, 64)
			ttfts[i] = times[0].Seconds()
		})
	}
	wg.Wait()
	slices.Sort(ttfts)
	return ttfts[(len(ttfts)-1)/2]
}

// r2 is the server of the R2 storage test: Qwen3-Coder-480B on eight GPUs, with no prefix caching.
// If diskBandwidth is positive, it has such a disk and a memory tier that is too small for a session.
func r2(diskBandwidth int64) Config {
	c := Default()
	c.Model = "qwen3-coder-480b-sim"
	c.KVBytesPerToken = 253_952
	c.GPUBytes = 0
	c.StepTime = 22 * time.Millisecond
	c.StepPerRequest = 100 * time.Microsecond
	c.PrefillRate = 1800
	c.CopyBandwidth = 8 * 25e9
	if diskBandwidth > 0 {
		c.MemoryBytes = 5e9
		c.DiskBytes = 4e12
		c.DiskBandwidth = diskBandwidth
	}
	return c
}

// These are the peak read bandwidths that R2 published, in bytes a second.
const (
	r2Local = 6.78e9
	r2Array = 10.2e9
)

func TestR2FollowsFromPhysicalInputs(t *testing.T) {
	var prompts []prompt
	for i := range 34 {
		prompts = append(prompts, session(i, 30272))
	}
	for bandwidth, published := range map[int64]map[int]float64{
		r2Local: {8: 10.17, 16: 17.31, 32: 35.73},
		r2Array: {8: 7.53, 16: 11.85, 32: 26.35},
		0:       {16: 149.48},
	} {
		synctest.Test(t, func(t *testing.T) {
			e := started(t, r2(bandwidth))
			for _, p := range prompts {
				generate(e, p, 1)
			}
			time.Sleep(time.Minute)
			for wave, want := range published {
				e.mu.Lock()
				e.memory.clear()
				e.mu.Unlock()
				got := medianTTFT(e, prompts[:wave])
				t.Logf("%d B/s, wave %d: %.2f s against %.2f s (%+.1f%%)", bandwidth, wave, got, want, 100*(got/want-1))
				if math.Abs(got/want-1) > 0.15 {
					t.Errorf("%d B/s, wave %d: TTFT p50 is %.2f s, want within 15%% of %.2f s",
						bandwidth, wave, got, want)
				}
			}
		})
	}
}

// roundConfig returns a configuration whose times are round numbers.
func roundConfig() Config {
	c := Default()
	c.StepTime = 10 * time.Millisecond
	c.StepPerRequest = time.Millisecond
	c.PrefillRate = 10_000
	c.ChunkTokens = 1000
	return c
}

func millis(times []time.Duration) string {
	var whole []int64
	for _, t := range times {
		whole = append(whole, t.Round(time.Millisecond).Milliseconds())
	}
	return fmt.Sprint(whole)
}

func TestPrefillStallsDecodingAndStepsGrowWithTheBatch(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		e := started(t, roundConfig())
		var second []time.Duration
		go func() {
			time.Sleep(25 * time.Millisecond)
			second, _ = generate(e, session(1, 1500), 2)
		}()
		first, _ := generate(e, session(0, 100), 6)
		synctest.Wait()
		// A step takes 11 ms alone, 111 ms with a chunk of 1,000 tokens, 61 ms with a chunk of 500,
		// and 12 ms with two requests decoding.
		if got, want := millis(first)+millis(second), "[20 31 142 203 215 226][178 190]"; got != want {
			t.Errorf("tokens came at %s, want %s", got, want)
		}
	})
}

func TestTiers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := roundConfig()
		c.KVBytesPerToken = 1000
		c.GPUBytes = 1000 * 1000
		c.MemoryBytes = 2000 * 1000
		c.DiskBytes = 1e9
		c.CopyBandwidth = 76.8e6
		c.DiskBandwidth = 7.68e6
		c.TimeScale = 0.5
		e := started(t, c)
		var got []string
		for _, index := range []int{0, 0, 1, 0, 2, 3, 4, 0} {
			times, cached := generate(e, session(index, 1000), 1)
			got = append(got, fmt.Sprint(millis(times), cached))
			time.Sleep(time.Minute)
		}
		// At half speed: computed, from the GPU, from memory (10 ms to copy), from the disk (100 ms to read).
		want := []string{"[220]0", "[22]992", "[220]0", "[86]768", "[220]0", "[220]0", "[220]0", "[286]768"}
		if !slices.Equal(got, want) || math.Round(e.disk.readBytes) != 768e3 {
			t.Errorf("TTFTs and hits = %v with %g bytes read, want %v with 768 kB", got, e.disk.readBytes, want)
		}
	})
}

func TestAnAbortedRequestFreesItsPlace(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := roundConfig()
		c.MaxBatch = 1
		e := started(t, c)
		hog := e.submit(session(0, 100), 1_000_000)
		time.AfterFunc(25*time.Millisecond, func() { e.abort(hog) })
		if times, _ := generate(e, session(1, 100), 1); millis(times) != "[51]" {
			t.Errorf("the waiting request's token came at %s, want [51]", millis(times))
		}
	})
}

func TestKVMemoryQueuesAndPreempts(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := roundConfig()
		c.KVBytesPerToken = 1
		c.KVMemory = 210
		e := started(t, c)
		ends := make([]time.Duration, 3)
		var wg sync.WaitGroup
		for i := range ends {
			wg.Go(func() {
				times, _ := generate(e, session(i, 100), 10)
				ends[i] = times[9]
			})
			time.Sleep(time.Microsecond)
		}
		time.Sleep(50 * time.Millisecond)
		if s := e.snapshot(); s.running != 2 || s.waiting != 1 || s.kvUsage < 0.95 {
			t.Errorf("%d run and %d wait in %g of the memory, want 2 and 1 in nearly all", s.running, s.waiting, s.kvUsage)
		}
		wg.Wait()
		// Two prompts leave room for ten tokens, so the second reply gives way once, and then the third.
		if s := e.snapshot(); s.preemptions != 2 || s.generatedTokens != 30 || s.kvUsage != 0 || !slices.IsSorted(ends) {
			t.Errorf("replies ended at %s with %+v; want them in order, after 2 preemptions", millis(ends), s.totals)
		}
	})
}
