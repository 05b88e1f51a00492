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
)

// A yardstick is what the cold answers and the noise test show. It is kept, since it takes many comparisons.
type yardstick struct {
	inFlight int
	// between holds the distances between different prompts.
	between  []float64
	noise    float64
	hasNoise bool
}

func (c *Check) measure(inFlight int) *yardstick {
	if c.yardstick != nil && c.yardstick.inFlight == inFlight {
		return c.yardstick
	}
	y := &yardstick{inFlight: inFlight}
	c.eachPair(func(a, b *metrics.Answer) {
		if apart, found := distance(a, b); found {
			y.between = append(y.between, apart)
		}
	})
	y.noise, y.hasNoise = c.testedNoise(inFlight)
	c.yardstick = y
	return y
}

func (c *Check) judgeOdds(inFlight int, scatter float64) Verdict {
	y := c.measure(inFlight)
	v := Verdict{Compared: len(c.hits), Between: quantile(y.between, 0.5), Noise: y.noise, HasNoise: y.hasNoise}
	usual := c.usualHit()
	if v.HasNoise {
		usual.adapt(&v, scatter)
	}
	v.Threshold = margin * v.Noise
	told := 0
	for _, apart := range y.between {
		if apart > v.Threshold {
			told++
		}
	}
	v.Power = float64(told) / float64(max(len(y.between), 1))
	for _, h := range c.hits {
		isBroken := math.IsInf(h.distance, 1)
		if isBroken {
			v.Broken++
		} else {
			v.Largest = max(v.Largest, h.distance)
		}
		switch {
		case !isBroken && (!v.HasNoise || h.distance <= v.Threshold):
		case h.distance <= min(v.Threshold*growth(h.Tokens, usual.tokens), noisyDrift*v.Between):
			// It stands out by no more than its greater length could explain.
			v.Drift = max(v.Drift, h.distance)
		default:
			v.Wrong = append(v.Wrong, h.Subject)
		}
	}
	return v
}

// testedNoise returns the noise that no cache had a part in, for the noisiest origin.
func (c *Check) testedNoise(inFlight int) (noise float64, isKnown bool) {
	noise = leastNoise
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
		noise = max(noise, growth(inFlight, c.Test.Batch)*quantile(repeats, 0.9), logitStep(samples)/2)
	}
	return noise, true
}

// growth is how many times noisier a larger batch or a longer prompt is taken to be. Noise grows as that of a sum does.
func growth(size, known int) float64 { return math.Sqrt(max(float64(size)/float64(max(known, 1)), 1)) }
