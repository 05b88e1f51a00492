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

// ask returns when each token came, and the cached tokens.
func ask(e *engine, p prompt, want int) (times []time.Duration, cached int) {
	began, r := time.Now(), e.submit(p, want)
	for made := 0; made < want; {
		<-r.more
		for made, cached = e.progress(r); len(times) < made; {
			times = append(times, time.Since(began))
		}
	}
	return times, cached
}

// medianTTFT reads the first n of some prompts at once.
func medianTTFT(e *engine, prompts []prompt) float64 {
	ttfts := make([]float64, len(prompts))
	var wg sync.WaitGroup
	for i, p := range prompts {
		wg.Go(func() {
			times, _ := ask(e, p, 64)
			ttfts[i] = times[0].Seconds()
		})
	}
	wg.Wait()
	slices.Sort(ttfts)
	return ttfts[(len(ttfts)-1)/2]
}

func TestR2FollowsFromPhysicalInputs(t *testing.T) {
	var prompts []prompt
	for i := range 34 {
		prompts = append(prompts, session(i, 30272))
	}
	for bandwidth, published := range map[int64]map[int]float64{
		R2Local: {8: 10.17, 16: 17.31, 32: 35.73},
		R2Array: {8: 7.53, 16: 11.85, 32: 26.35},
		0:       {16: 149.48},
	} {
		synctest.Test(t, func(t *testing.T) {
			e := started(t, R2(bandwidth))
			for _, p := range prompts {
				ask(e, p, 1)
			}
			time.Sleep(time.Minute)
			for wave, want := range published {
				e.mu.Lock()
				e.memory.clear()
				e.mu.Unlock()
				got := medianTTFT(e, prompts[:wave])
				t.Logf("%d B/s, wave %d: %.2f s against %.2f s (%+.1f%%)", bandwidth, wave, got, want, 100*(got/want-1))
				if math.Abs(got/want-1) > 0.15 {
					t.Errorf("%d B/s, wave %d: TTFT p50 is %.2f s, want within 15%% of %.2f s", bandwidth, wave, got, want)
				}
			}
		})
	}
}

func round() Config {
	c := Default()
	c.StepTime, c.StepPerRequest, c.PrefillRate, c.ChunkTokens = 10*time.Millisecond, time.Millisecond, 10_000, 1000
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
		e := started(t, round())
		var second []time.Duration
		go func() {
			time.Sleep(25 * time.Millisecond)
			second, _ = ask(e, session(1, 1500), 2)
		}()
		first, _ := ask(e, session(0, 100), 6)
		synctest.Wait()
		// Alone a step takes 11 ms; with a chunk of 1,000 tokens 111, then of 500 61; and with two decoding 12.
		if got, want := millis(first)+millis(second), "[20 31 142 203 215 226][178 190]"; got != want {
			t.Errorf("tokens came at %s, want %s", got, want)
		}
	})
}

func TestTiers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := round()
		c.KVBytesPerToken, c.GPUBytes, c.MemoryBytes, c.DiskBytes = 1000, 1000*1000, 2000*1000, 1e9
		c.CopyBandwidth, c.DiskBandwidth, c.TimeScale = 76.8e6, 7.68e6, 0.5
		e := started(t, c)
		var got []string
		for _, index := range []int{0, 0, 1, 0, 2, 3, 4, 0} {
			times, cached := ask(e, session(index, 1000), 1)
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
		c := round()
		c.MaxBatch = 1
		e := started(t, c)
		hog := e.submit(session(0, 100), 1_000_000)
		time.AfterFunc(25*time.Millisecond, func() { e.abort(hog) })
		if times, _ := ask(e, session(1, 100), 1); millis(times) != "[51]" {
			t.Errorf("the waiting request's token came at %s, want [51]", millis(times))
		}
	})
}
