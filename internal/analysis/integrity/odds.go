package integrity

import (
	"math"

	"loadgen/pkg/metrics"
)

const (
	// margin is the threshold over the noise.
	margin = 3
	// leastNoise is for a server that repeats itself exactly. It is far above the rounding of 32-bit arithmetic.
	leastNoise = 0.002
	// fewestRepeats is how many pairs it takes to know the noise.
	fewestRepeats = 6
	// mostAdapting is how many times the tested noise the hits' own median may be, and still count as noise.
	mostAdapting = 2
	// A difference that all hits share is drift up to these parts of the distance between prompts: the
	// first if it is the same at each reading, the second if it is new each time, as noise is.
	steadyDrift    = 0.05
	scatteredDrift = 0.2
	// aboveMedian is about where the noise's ninth decile lies, over its median.
	aboveMedian = 1.5
)

func (c *Check) judgeOdds(inFlight int) Verdict {
	v := Verdict{Compared: len(c.hits)}
	var between []float64
	c.eachPair(func(a, b *metrics.Answer) {
		if apart, found := distance(a, b); found {
			between = append(between, apart)
		}
	})
	v.Between = quantile(between, 0.5)
	v.Noise, v.HasNoise = c.testedNoise(inFlight)
	if v.HasNoise {
		c.adapt(&v)
	}
	v.Threshold = margin * v.Noise
	told := 0
	for _, apart := range between {
		if apart > v.Threshold {
			told++
		}
	}
	v.Power = float64(told) / float64(max(len(between), 1))
	for _, h := range c.hits {
		isBroken := math.IsInf(h.distance, 1)
		if isBroken {
			v.Broken++
		} else {
			v.Largest = max(v.Largest, h.distance)
		}
		if isBroken || v.HasNoise && h.distance > v.Threshold {
			v.Wrong = append(v.Wrong, h.Subject)
		}
	}
	return v
}

// testedNoise returns the noise that no cache had a part in, for the noisiest origin.
func (c *Check) testedNoise(inFlight int) (noise float64, isKnown bool) {
	noise = leastNoise
	// Beyond the batch that was tested, noise is taken to grow as that of a sum does.
	growth := math.Sqrt(max(float64(inFlight)/float64(max(c.Test.Batch, 1)), 1))
	for origin, samples := range c.origins {
		var repeats []float64
		c.eachRepeat(origin, func(_ int, alone, batched *metrics.Answer) {
			if apart, found := distance(alone, batched); found && !math.IsInf(apart, 1) {
				repeats = append(repeats, apart)
			}
		})
		if len(repeats) < fewestRepeats {
			return 0, false
		}
		// A GPU can repeat itself exactly, and still round a hit's logits the other way.
		noise = max(noise, growth*quantile(repeats, 0.9), logitStep(samples)/2)
	}
	return noise, true
}

// adapt lets the hits raise the noise, since a long context may be noisier than a short one. It does
// so only within limits, or damage to every session would pass for noise.
func (c *Check) adapt(v *Verdict) {
	const fewestHits = 3
	if len(c.hits) < fewestHits {
		return
	}
	distances := make([]float64, len(c.hits))
	for i, h := range c.hits {
		distances[i] = h.distance
	}
	median := quantile(distances, 0.5)
	limit := steadyDrift * v.Between
	if median <= aboveMedian*quantile(c.scatter, 0.5) {
		limit = scatteredDrift * v.Between
	}
	if median > max(mostAdapting*v.Noise, limit) {
		return
	}
	if median > margin*v.Noise {
		v.Drift = median
	}
	v.Noise = max(v.Noise, aboveMedian*median)
}
