package run

import (
	"flag"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"loadgen/internal/analysis"
	"loadgen/internal/analysis/cause"
	"loadgen/internal/rundir"
	"loadgen/internal/sim"
	"loadgen/internal/support/console"
	"loadgen/internal/testkit"
)

var plantings = flag.Int("plantings", 70, "how many simulated set-ups to plant a limit in")

// TestThePlantedLimitIsNamed gives simulated servers one limit each. The cause must never be
// wrong, and may be unknown one time in twenty.
func TestThePlantedLimitIsNamed(t *testing.T) {
	ran, right := 0, 0
	for number := *firstTrial; number < *firstTrial+*plantings; number++ {
		t.Run(fmt.Sprint(number), func(t *testing.T) {
			p := newPlanting(number)
			ran++
			synctest.Test(t, func(t *testing.T) {
				level := p.run(t)
				switch found := level.Bottleneck; found.Code {
				case p.limit:
					right++
				case cause.Unknown:
					t.Logf("unknown for %s: %s\n%s", p.limit, found.Message, p)
				default:
					t.Errorf("got %s, want %s: %s\n%s", found.Code, p.limit, found.Message, p)
				}
				checkParts(t, level)
			})
		})
	}
	t.Logf("the cause was right in %d of %d set-ups", right, ran)
	if ran >= 20 && float64(right) < 0.95*float64(ran) {
		t.Error("want it right in 95%")
	}
}

func checkParts(t *testing.T, l *analysis.Level) {
	sum := 0.0
	for _, part := range []*analysis.Figure{
		analysis.QueuePart, analysis.KVLoadPart, analysis.PrefillPart, analysis.OtherPart,
	} {
		ms, _ := part.Of(&l.Stats)
		sum += ms
	}
	if l.Breakdown == nil {
		return
	}
	if math.Abs(sum-l.TTFT.Mean) > 1e-3*l.TTFT.Mean {
		t.Errorf("the parts add up to %g ms, and the mean TTFT is %g ms", sum, l.TTFT.Mean)
	}
	// There is no network, so the server's times are all that there is.
	if *l.Breakdown.Other > 0.02*l.TTFT.Mean {
		t.Errorf("%g ms of a TTFT of %g ms are unexplained", *l.Breakdown.Other, l.TTFT.Mean)
	}
}

// A planting is a simulated server with one limit, and a run that meets it. Its number decides all of it.
type planting struct {
	trial
	limit  cause.Code
	config sim.Config
	limits rundir.Limits
	hidden []string
}

func (p *planting) String() string {
	return fmt.Sprintf("%+v\n%+v, without %v\n%s", p.config, p.limits, p.hidden, strings.Join(p.keys, "; "))
}

// between returns a number whose logarithm is uniform.
func (p *planting) between(low, high float64) float64 {
	return low * math.Pow(high/low, p.random.Float64())
}

func (p *planting) step() float64 { return p.config.StepTime.Seconds() }

// prefill is the seconds that one prompt takes to compute.
func (p *planting) prefill() float64 { return float64(p.input) / p.config.PrefillRate }

func newPlanting(number int) *planting {
	p := &planting{trial: trial{random: rand.New(rand.NewPCG(uint64(number), 1))}, config: sim.Default()}
	p.config.StepTime = time.Duration(p.between(6e6, 40e6))
	p.config.StepPerRequest = p.config.StepTime / time.Duration(p.between(80, 400))
	p.config.PrefillRate = p.between(3e3, 60e3)
	p.config.ChunkTokens = pick(&p.trial, 512, 2048, 8192)
	p.config.RequestTimings = p.oneIn(2)
	limits := []struct {
		code  cause.Code
		plant func()
	}{
		{cause.None, p.plantNothing}, {cause.Prefill, p.plantPrefill}, {cause.Decode, p.plantDecode},
		{cause.Slots, p.plantSlots}, {cause.KVCapacity, p.plantKV}, {cause.Storage, p.plantStorage},
		{cause.Client, p.plantClient},
	}
	chosen := limits[number%len(limits)]
	p.limit = chosen.code
	chosen.plant()
	// Servers differ in what they say of themselves.
	if p.oneIn(2) {
		p.limits.MaxRunning = p.config.MaxBatch
	}
	p.hidden = pick(&p.trial, nil, []string{"kv_offload"}, []string{"kv_offload", "by_reason"})
	return p
}

// setLengths makes them vary in one set-up of three.
func (p *planting) setLengths() {
	if p.oneIn(3) {
		p.set("input_tokens: uniform(%d,%d)", p.input/2, p.input*3/2)
		p.set("output_tokens: uniform(%d,%d)", p.output/2+1, p.output*3/2+1)
		return
	}
	p.set("input_tokens: %d\noutput_tokens: %d", p.input, p.output)
}

// overload sends so many at once, or more a second than the given capacity.
func (p *planting) overload(concurrency int, capacity float64) {
	switch pick(&p.trial, "closed", "closed", "wave", "open") {
	case "closed":
		p.set("concurrency: %d\nrequests: %d", concurrency, 3*concurrency)
	case "wave":
		p.set("concurrency: %d\nwave: true", concurrency)
	default:
		p.set("rate: %.3g\nrequests: %d", capacity*p.between(1.6, 3), max(3*concurrency, 30))
	}
}

// lightPrompts picks prompts of which so many take a small part of a reply's time.
func (p *planting) lightPrompts(together float64) {
	tokens := p.between(0.03, 0.25) * float64(p.output) * p.step() * p.config.PrefillRate / together
	p.input = min(max(int(tokens), 16), 8000)
}

func (p *planting) plantNothing() {
	concurrency := pick(&p.trial, 1, 2, 4)
	p.output = int(p.between(64, 200))
	p.lightPrompts(float64(4 * concurrency))
	p.setLengths()
	if p.oneIn(3) {
		p.set("rate: %.3g\nrequests: 20", float64(concurrency)/(float64(p.output)*p.step()))
		return
	}
	p.set("concurrency: %d\nrequests: 12", concurrency)
}

func (p *planting) plantPrefill() {
	concurrency := int(p.between(4, 24))
	p.input = int(p.between(2000, 12000))
	p.output = max(int(float64(concurrency)*p.prefill()/p.step()/p.between(4, 40)), 1)
	p.output = min(p.output, 100)
	p.setLengths()
	p.overload(concurrency, 1/p.prefill())
}

func (p *planting) plantDecode() {
	concurrency := int(p.between(8, 48))
	p.config.StepPerRequest = time.Duration(p.between(1.5, 6) * float64(p.config.StepTime) / float64(concurrency))
	p.output = int(p.between(48, 128))
	p.lightPrompts(float64(concurrency))
	p.setLengths()
	if p.oneIn(2) {
		p.set("concurrency: [1, %d]\nrequests: %d", concurrency, 2*concurrency)
		return
	}
	p.overload(concurrency, 1/(float64(p.output)*p.config.StepPerRequest.Seconds()))
}

// holdAt sends several times as many requests as the server has room for.
func (p *planting) holdAt(room float64) {
	p.setLengths()
	p.overload(int(room*p.between(2.5, 5))+1, room/(float64(p.output)*p.step()))
}

func (p *planting) plantSlots() {
	p.config.MaxBatch = int(p.between(1, 17))
	p.output = int(p.between(48, 200))
	p.lightPrompts(float64(p.config.MaxBatch))
	if p.oneIn(2) {
		p.config.KVMemory = p.memoryFor(float64(p.config.MaxBatch+2) * p.between(1.6, 10))
	}
	p.holdAt(float64(p.config.MaxBatch))
}

func (p *planting) plantKV() {
	room := p.between(1.6, 12)
	p.output = int(p.between(48, 200))
	p.lightPrompts(room)
	p.config.KVMemory = p.memoryFor(room)
	p.holdAt(room)
}

// memoryFor returns the KV memory that so many requests need.
func (p *planting) memoryFor(requests float64) int64 {
	return int64(requests*float64(p.input+p.output+2)) * p.config.KVBytesPerToken
}

func (p *planting) plantStorage() {
	concurrency := int(p.between(2, 17))
	p.input = int(p.between(4000, 16000))
	p.output = int(p.between(4, 48))
	// Each load takes several times as long as the rest of the request.
	rest := float64(p.output)*p.step()/float64(concurrency) + p.step() + 300/p.config.PrefillRate
	bandwidth := int64(float64(p.input) * float64(p.config.KVBytesPerToken) / (rest * p.between(4, 20)))
	p.config.GPUBytes = 0
	p.config.CopyBandwidth = 1e13
	p.config.MaxBatch = pick(&p.trial, 4, 256, 256)
	if p.oneIn(4) {
		p.config.MemoryBytes = 1e12
		p.config.CopyBandwidth = bandwidth
	} else {
		p.config.DiskBytes = 1e12
		p.config.DiskBandwidth = bandwidth
		if p.oneIn(2) {
			p.set("device: sim0\nnode_exporter: http://localhost:8000/metrics")
		}
	}
	p.set("input_tokens: %d\noutput_tokens: %d\nsessions: %d", p.input, p.output, concurrency)
	if p.oneIn(2) {
		p.set("concurrency: %d\nwave: true", concurrency)
		return
	}
	p.set("concurrency: %d\nrequests: %d", concurrency, 3*concurrency)
}

func (p *planting) plantClient() {
	limit := pick(&p.trial, 1, 2, 4)
	p.output = int(p.between(32, 100))
	p.lightPrompts(float64(4 * limit))
	p.setLengths()
	capacity := float64(limit) / (float64(p.output) * p.step())
	p.set("max_concurrency: %d\nrate: %.3g\nrequests: 30", limit, capacity*p.between(1.6, 4))
}

// run returns the last level.
func (p *planting) run(t *testing.T) *analysis.Level {
	in := testkit.Input(t, strings.Join(p.keys, "\n"), "--out", filepath.Join(t.TempDir(), "run"))
	setup, err := newSetup(in, console.New(io.Discard), simulatedWorld(t, p.config, p.limits, p.hidden))
	testkit.Must(t, err)
	result, err := setup.Run(t.Context(), io.Discard)
	testkit.Must(t, err)
	levels := result.Findings.Levels
	return levels[len(levels)-1]
}
