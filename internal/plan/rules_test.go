package plan

import (
	"testing"

	"loadgen/internal/scenario"
)

func TestEveryKeySaysWhenItActs(t *testing.T) {
	keys := scenario.Keys()
	for _, key := range keys {
		if rules[key] == nil {
			t.Errorf("%s is not in rules; add when it acts, or always", key)
		}
	}
	if len(rules) > len(keys) {
		t.Errorf("there are %d rules for %d keys", len(rules), len(keys))
	}
}
