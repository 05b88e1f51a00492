package compare

import "loadgen/internal/analysis"

// pairParts gives a pair of whole levels a pair for each part that both have.
func (c *Comparison) pairParts(p *Pair) {
	if !p.IsWhole() {
		return
	}
	for _, candidate := range p.Candidate.WithParts()[1:] {
		if base := p.Base.Find(candidate.Part); base != nil {
			p.Parts = append(p.Parts, c.newPair(base, candidate))
		}
	}
}

// WithParts returns the pair, and then those of its parts.
func (p *Pair) WithParts() []*Pair { return append([]*Pair{p}, p.Parts...) }

// find returns the pair of one part, the pair itself for the zero Part, or nil.
func (p *Pair) find(part analysis.Part) *Pair {
	for _, own := range p.WithParts() {
		if own.Part == part {
			return own
		}
	}
	return nil
}

// Pairs returns each pair of levels, followed by those of its parts.
func (c *Comparison) Pairs() (all []*Pair) {
	for _, p := range c.Levels {
		all = append(all, p.WithParts()...)
	}
	return all
}
