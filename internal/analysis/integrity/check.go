package integrity

import (
	"slices"

	"loadgen/internal/rundir"
	"loadgen/pkg/metrics"
)

// An Origin is one start of a server that has computed prompts cold.
type Origin struct {
	// Alone holds its answers to the prompts of its noise test.
	Alone []rundir.Trial
	// samples holds its first cold answers to different prompts.
	samples []*metrics.Answer
}

// A Reference is a prompt's cold answer.
type Reference struct {
	*metrics.Answer
	Origin *Origin
}

// mostSamples give about 500 pairs of different prompts.
const mostSamples = 32

// Refer makes a reference of one of the origin's cold answers.
func (o *Origin) Refer(cold *metrics.Answer) Reference {
	isSame := func(sample *metrics.Answer) bool { return sample.Prompt == cold.Prompt }
	if len(o.samples) < mostSamples && !slices.ContainsFunc(o.samples, isSame) {
		o.samples = append(o.samples, cold)
	}
	return Reference{cold, o}
}

// A Check gathers the hits of one measurement. It keeps a number for each, and an answer for each prompt.
type Check struct {
	Method rundir.Method
	// Test is that of the server which is being measured.
	Test *rundir.NoiseTest

	hits []hit
	// origins holds the samples that each had when it was first referred to, so that later ones change no verdict.
	origins map[*Origin][]*metrics.Answer
	// last holds each prompt's latest hit, and scatter the distances from one hit of a prompt to the next.
	last    map[string]*metrics.Answer
	scatter []float64
	// yardstick is nil once a hit has been added.
	yardstick *yardstick
}

// A Subject says which hit one is.
type Subject struct {
	Request string
	// Session is nil for another kind of prompt.
	Session *int
	// Tokens is the length of its prompt, or 0 if that is not known.
	Tokens int
}

type hit struct {
	Subject
	prompt   string
	distance float64
	parting  parting
}

// Add holds a hit's answer against its reference, and reports whether the two could be compared.
func (c *Check) Add(subject Subject, answer *metrics.Answer, cold Reference) (isCompared bool) {
	h := hit{Subject: subject, prompt: cold.Prompt}
	if c.Method == rundir.ByText {
		h.parting, isCompared = partingOf(cold.Answer, answer)
	} else {
		h.distance, isCompared = distance(cold.Answer, answer)
	}
	if !isCompared {
		return false
	}
	if c.hits == nil {
		c.origins = map[*Origin][]*metrics.Answer{}
		c.last = map[string]*metrics.Answer{}
	}
	c.hits = append(c.hits, h)
	c.yardstick = nil
	if _, isKnown := c.origins[cold.Origin]; !isKnown {
		c.origins[cold.Origin] = slices.Clip(cold.Origin.samples)
	}
	if before := c.last[h.prompt]; before != nil {
		if apart, found := distance(before, answer); found {
			c.scatter = append(c.scatter, apart)
		}
	}
	c.last[h.prompt] = answer
	return true
}

// A Verdict is what a Check has found.
type Verdict struct {
	// Compared counts the hits, and Wrong holds those that differ beyond doubt.
	Compared int
	Wrong    []Subject
	// Suspect holds those whose text differs, where near ties could explain that.
	Suspect []Subject
	// HasNoise is set if the noise could be measured. Without it, only broken odds are Wrong.
	HasNoise bool
	// Power is the share of pairs of different prompts that the check tells apart.
	Power float64

	// The rest are distances between log-probabilities. Noise is what a right hit may well show, and Threshold
	// the most. Between is the median for different prompts, and Largest the largest finite one of a hit.
	Noise, Threshold, Between, Largest float64
	// Drift is a distance of hits that is beyond the known noise of computing, and yet too slight to be called wrong.
	Drift float64
	// Broken counts the hits whose odds were no numbers.
	Broken int
}

// Judge returns the verdict on hits of which up to so many were in flight, given their level's Scatter.
func (c *Check) Judge(inFlight int, scatter float64) Verdict {
	switch {
	case len(c.hits) == 0:
		return Verdict{}
	case c.Method == rundir.ByText:
		return c.judgeText()
	}
	return c.judgeOdds(inFlight, scatter)
}

// eachRepeat pairs an origin's answers to the noise test with the batched ones of the server that is measured.
// If that is another start, instance or machine, the pairs show its difference too.
func (c *Check) eachRepeat(origin *Origin, each func(index int, alone, batched *metrics.Answer)) {
	for _, alone := range origin.Alone {
		for _, batched := range c.Test.Batched {
			if alone.Index == batched.Index && alone.Answer != nil && batched.Answer != nil {
				each(alone.Index, alone.Answer, batched.Answer)
			}
		}
	}
}

// differentPrompts returns cold answers to several prompts. Those of the noise test stand in for a single session.
func differentPrompts(origin *Origin, samples []*metrics.Answer) (answers []*metrics.Answer) {
	if len(samples) > 1 {
		return samples
	}
	for _, trial := range origin.Alone {
		if trial.Answer != nil {
			answers = append(answers, trial.Answer)
		}
	}
	return answers
}

// eachPair passes on pairs of cold answers to different prompts.
func (c *Check) eachPair(each func(a, b *metrics.Answer)) {
	for origin, samples := range c.origins {
		answers := differentPrompts(origin, samples)
		for i, a := range answers {
			for _, b := range answers[:i] {
				each(a, b)
			}
		}
	}
}
