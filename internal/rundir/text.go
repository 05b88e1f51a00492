package rundir

import (
	"fmt"

	"loadgen/internal/support/textfile"
)

// A Text is the prose or the file that a target's prompts quote, and what that costs the server in tokens.
// It has either WordCosts, or Guess and Stretches.
type Text struct {
	// Source is "prose", or the file's path.
	Source string          `json:"source"`
	Digest textfile.Digest `json:"digest"`
	// Words is how many of its first words are used.
	Words int `json:"words"`

	// WordCosts holds the tokens of each different word, in the order of their first use, as deflated varints.
	WordCosts []byte `json:"word_costs,omitempty"`

	// Stretches follow each other from the start. The server has counted each as a whole, and Guess names the
	// rule that divides that count among its words. There are none if the server counts nothing.
	Stretches []Stretch `json:"stretches,omitempty"`
	Guess     string    `json:"guess,omitempty"`
}

// A Stretch is a number of words and then their cost in tokens.
type Stretch [2]int

// IsEstimated reports whether the cost of a single word is not known. T may be nil.
func (t *Text) IsEstimated() bool { return t != nil && t.WordCosts == nil }

// identity is all that prompts depend on, which leaves out where the file is. It is "" for nil.
func (t *Text) identity() string {
	if t == nil {
		return ""
	}
	return fmt.Sprintf(" %s %d %x %v %q", t.Digest, t.Words, t.WordCosts, t.Stretches, t.Guess)
}
