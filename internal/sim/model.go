package sim

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
)

// A Corruption is what a corrupt chunk of KV holds.
type Corruption string

// The corruptions.
const (
	// Swapped is another prompt's KV, which moves the odds a little.
	Swapped Corruption = "swap"
	// Zeroed moves them as far as another prompt would.
	Zeroed Corruption = "zero"
	// NotANumber makes them NaN.
	NotANumber Corruption = "nan"
)

var vocabulary = strings.Fields("this is a made up reply from the model of one small server that never thinks")

// These say how far each thing moves a logit, as a standard deviation. They are chosen so that one swapped
// chunk in four has about a seventh of the effect of another prompt.
const (
	meanLogit    = 14
	replyWeight  = 2.0
	promptWeight = 1.0
	chunksWeight = 0.6
	zeroedWeight = 1.5
)

// A model gives the tokens of one reply, with odds that depend on the whole context.
type model struct {
	// context is what the prompt adds to each logit, by the KV that the server has for it.
	context []float64
	// said is a hash of the reply so far, and position its length.
	said     uint64
	position int
	// noise is a standard deviation, and rounding draws it.
	noise       float64
	rounding    *rand.Rand
	temperature float64
	// corruptChunks counts those among the cached ones.
	corruptChunks int
}

// An odds is a token with its log-probability.
type odds struct {
	token   string
	logprob float64
}

func seeded(key, stream uint64) *rand.Rand { return rand.New(rand.NewPCG(key, key*fnvPrime+stream)) }

// The streams of random numbers that one key can seed.
const (
	ownStream = iota
	swappedStream
	damageStream
	noiseStream
)

// newModel is called when the first token is ready, with the requests that were then at work.
func (c Config) newModel(p *prompt, cached, batch int, temperature float64) *model {
	m := &model{context: make([]float64, len(vocabulary)), temperature: temperature}
	m.addContext(seeded(p.hash, ownStream), promptWeight)
	chunks := p.tokens / chunkTokens
	for chunk := 1; chunk <= chunks; chunk++ {
		key := p.blockHashes[chunk*chunkBlocks-1]
		weight := chunksWeight / float64(chunks)
		if chunk*chunkTokens > cached || seeded(key, damageStream).Float64() >= c.CorruptShare {
			m.addContext(seeded(key, ownStream), weight)
			continue
		}
		m.corruptChunks++
		switch c.Corruption {
		case Zeroed:
			weight = zeroedWeight
		case NotANumber:
			weight = math.NaN()
		default:
		}
		m.addContext(seeded(key, swappedStream), weight)
	}
	// As on a GPU, the same work in the same batch rounds the same way. Some prompts are touchier than others.
	m.rounding = seeded(p.hash+uint64(cached)<<20+uint64(batch), noiseStream)
	touchiness := math.Exp(0.25 * seeded(p.hash, noiseStream).NormFloat64())
	m.noise = c.LogitNoise * touchiness * math.Pow(float64(max(batch, 1)), 0.25)
	return m
}

func (m *model) addContext(random *rand.Rand, weight float64) {
	for i := range m.context {
		m.context[i] += weight * random.NormFloat64()
	}
}

// next returns the reply's next token, and every candidate for it from the likeliest down.
func (m *model) next() (chosen odds, all []odds) {
	byReply := seeded(m.said, ownStream)
	total := 0.0
	for i, word := range vocabulary {
		logit := meanLogit + replyWeight*byReply.NormFloat64() + m.context[(i+m.position)%len(m.context)]
		if m.noise > 0 {
			logit = toBfloat16(logit + m.noise*m.rounding.NormFloat64())
		}
		all = append(all, odds{" " + word, logit})
		total += math.Exp(logit)
	}
	for i := range all {
		all[i].logprob -= math.Log(total)
	}
	slices.SortStableFunc(all, func(a, b odds) int { return cmp.Compare(b.logprob, a.logprob) })
	chosen = m.sample(all)
	m.position++
	m.said = hashOf(m.said, chosen.token)
	return chosen, all
}

// sample adds Gumbel noise to each candidate, which picks it with its probability at the temperature.
func (m *model) sample(all []odds) odds {
	chosen, best := all[0], math.Inf(-1)
	for _, candidate := range all {
		score := candidate.logprob
		if m.temperature > 0 {
			score -= m.temperature * math.Log(rand.ExpFloat64())
		}
		if score > best {
			chosen = candidate
			best = score
		}
	}
	return chosen
}

// toBfloat16 rounds to eight significant bits.
func toBfloat16(x float64) float64 {
	fraction, exponent := math.Frexp(x)
	return math.Ldexp(math.Round(fraction*256)/256, exponent)
}
