package corpus

import (
	"strings"
	"testing"
)

func TestTextWithFewSpacesHasALeastLengthToo(t *testing.T) {
	for text, want := range map[string]int{
		`{"id":12,"v":[3,4]},`: 5, "self.items[i]=f(x,y);": 6, "(don't) - stop.": 3, strings.Repeat("acgt", 24): 4,
	} {
		if got := leastTokens(text); got != want {
			t.Errorf("%q has at least %d tokens, want %d", text, got, want)
		}
	}
}
