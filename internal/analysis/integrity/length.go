package integrity

import "loadgen/pkg/metrics"

// The noise test has only short prompts, and long ones may be far noisier. This file has what the hits
// themselves show of the noise at their full length.

const (
	// mostAdapting is how many times the tested noise the hits' own median may be, and still count as noise.
	mostAdapting = 2
	// aboveMedian is about where the noise's ninth decile lies, over its median.
	aboveMedian = 1.5
	// A difference that most hits share is drift up to these parts of the distance between prompts: the first in
	// any case, the second if the sessions are alike in it, and the third if it behaves as noise does.
	slightDrift = 0.05
	sharedDrift = 0.2
	noisyDrift  = 0.5
	// At least fewestAlike prompts are alike if their median is within mostSpread times their first quartile.
	fewestAlike = 3
	mostSpread  = 5
	// testedTokens is about the length of the noise test's prompts, of which half are tiny.
	testedTokens = 32
)

// Scatter returns the median distance from one reading of a prompt to the next, over all of a level's
// measurements. It is 0 if no prompt was read twice.
func Scatter(checks []*Check) float64 {
	var distances []float64
	last := map[string]*metrics.Answer{}
	for _, c := range checks {
		distances = append(distances, c.scatter...)
		for prompt, answer := range c.last {
			if before := last[prompt]; before != nil {
				if apart, found := distance(before, answer); found {
					distances = append(distances, apart)
				}
			}
			last[prompt] = answer
		}
	}
	return quantile(distances, 0.5)
}

// A usualHit has the medians over the prompts. Each counts once, so that a popular one cannot set the standard.
type usualHit struct {
	distance float64
	tokens   int
	isShared bool
}

func (c *Check) usualHit() usualHit {
	readings := map[string][]float64{}
	var lengths, distances []float64
	for _, h := range c.hits {
		if readings[h.prompt] == nil {
			lengths = append(lengths, float64(h.Tokens))
		}
		readings[h.prompt] = append(readings[h.prompt], h.distance)
	}
	for _, own := range readings {
		distances = append(distances, quantile(own, 0.5))
	}
	median := quantile(distances, 0.5)
	return usualHit{
		distance: median,
		tokens:   int(quantile(lengths, 0.5)),
		isShared: len(distances) >= fewestAlike && median <= mostSpread*quantile(distances, 0.25),
	}
}

// adapt lets the hits raise the tested noise. It does so only within limits, or damage to every session would pass.
func (u usualHit) adapt(v *Verdict, scatter float64) {
	isNewEachTime := u.distance <= aboveMedian*scatter
	fitsLength := u.distance <= v.Noise*growth(u.tokens, testedTokens)
	limit := slightDrift
	switch {
	case isNewEachTime || fitsLength:
		limit = noisyDrift
	case u.isShared:
		limit = sharedDrift
	}
	if u.distance > max(mostAdapting*v.Noise, limit*v.Between) {
		return
	}
	// Either sign alone could also come of a lossy cache.
	isNoise := isNewEachTime && fitsLength
	if u.distance > margin*v.Noise && !isNoise {
		v.Drift = u.distance
	}
	v.Noise = max(v.Noise, aboveMedian*u.distance)
}
