package thin

import (
	"slices"
	"testing"
)

func TestEvenly(t *testing.T) {
	items := []int{0, 1, 2, 3, 4, 5, 6}
	for n, want := range map[int][]int{0: {}, 1: {6}, 2: {0, 6}, 4: {0, 2, 4, 6}, 7: items, 9: items} {
		if got := Evenly(items, n); !slices.Equal(got, want) {
			t.Errorf("%d of 7: got %v, want %v", n, got, want)
		}
	}
}
