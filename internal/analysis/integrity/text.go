package integrity

import (
	"math"

	"loadgen/pkg/metrics"
)

// byChance is how rarely near ties must explain the differing prompts for those to be called wrong.
const byChance = 0.005

// judgeText counts prompts and not hits, since a near tie can flip the same way at every reading.
func (c *Check) judgeText() Verdict {
	v := Verdict{Compared: len(c.hits)}
	pairs, told := 0, 0
	c.eachPair(func(a, b *metrics.Answer) {
		pairs++
		if parted, _ := partingOf(a, b); parted != never {
			told++
		}
	})
	v.Power = float64(told) / float64(max(pairs, 1))
	flips := c.flips()
	v.HasNoise = len(flips) >= fewestRepeats
	// Flips pile up along a reply, so its first tokens can prove what the whole of it cannot.
	proven := never
	for _, depth := range []parting{atOnce, later} {
		flipped := 0
		for _, parted := range flips {
			if parted >= depth {
				flipped++
			}
		}
		if v.HasNoise && chanceOf(c.countDiffering(depth), len(c.last), flipped, len(flips)) < byChance {
			proven = depth
		}
	}
	for _, h := range c.hits {
		switch {
		case h.parting == never:
		case proven != never && h.parting >= proven:
			v.Wrong = append(v.Wrong, h.Subject)
		default:
			v.Suspect = append(v.Suspect, h.Subject)
		}
	}
	return v
}

// flips returns the earliest parting for each prompt of the noise test.
func (c *Check) flips() map[int]parting {
	flips := map[int]parting{}
	for origin := range c.origins {
		c.eachRepeat(origin, func(index int, alone, batched *metrics.Answer) {
			if parted, found := partingOf(alone, batched); found {
				flips[index] = max(flips[index], parted)
			}
		})
	}
	return flips
}

// countDiffering counts the prompts that part so early in at least half of their hits.
func (c *Check) countDiffering(depth parting) (prompts int) {
	lead := map[string]int{}
	for _, h := range c.hits {
		if h.parting >= depth {
			lead[h.prompt]++
		} else {
			lead[h.prompt]--
		}
	}
	for _, votes := range lead {
		if votes >= 0 {
			prompts++
		}
	}
	return prompts
}

// chanceOf returns the chance that at least k of n prompts flip, if so many of those tested did. It is the
// tail of the beta-binomial distribution: the sum over i of C(n, i) B(i+a, n−i+b) / B(a, b).
func chanceOf(k, n, flipped, tested int) (chance float64) {
	a, b := flipped+1, tested-flipped+1
	for i := k; i <= n; i++ {
		ways := -logBeta(i+1, n-i+1) - math.Log(float64(n+1))
		chance += math.Exp(ways + logBeta(i+a, n-i+b) - logBeta(a, b))
	}
	return chance
}

func logBeta(a, b int) float64 { return logGamma(a) + logGamma(b) - logGamma(a+b) }

func logGamma(n int) float64 {
	value, _ := math.Lgamma(float64(n))
	return value
}
