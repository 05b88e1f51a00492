package scenario

import (
	"fmt"

	"loadgen/internal/support/lengths"
)

// bindTurns sets both TurnCounts and Turns.
func (p *Prompts) bindTurns() binding {
	b := to(&p.TurnCounts, parseTurns)
	setCounts := b.set
	b.set = func(text string) error {
		err := setCounts(text)
		_, p.Turns = p.TurnCounts.Bounds()
		return err
	}
	return b
}

func parseTurns(text string) (lengths.Distribution, error) {
	if !lengths.IsDistribution(text) {
		n, err := countUpTo(1, maxRepeats)(text)
		return lengths.Fixed(n), err
	}
	turns, err := lengths.Parse(text)
	if err != nil {
		return turns, fmt.Errorf("%q is not a distribution of turns; write one with whole numbers from 1, "+
			"like uniform(2,8), normal(10,3) or lognormal(20,15)", text)
	}
	if _, most := turns.Bounds(); most > maxRepeats {
		return turns, fmt.Errorf("%q can give %d turns, above the limit of %d; lower it", text, most, maxRepeats)
	}
	return turns, nil
}
