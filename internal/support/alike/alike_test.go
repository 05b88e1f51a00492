package alike

import (
	"reflect"
	"slices"
	"testing"
)

func TestGroupsKeepTheOrderOfTheirFirstItems(t *testing.T) {
	words := []string{"pear", "fig", "plum", "apple", "nut"}
	length := func(word string) int { return len(word) }
	want := [][]string{{"pear", "plum"}, {"fig", "nut"}, {"apple"}}
	if got := Groups(words, length); !reflect.DeepEqual(got, want) {
		t.Errorf("got the groups %v, want %v", got, want)
	}
	if got, want := Keys(words, length), []int{4, 3, 5}; !slices.Equal(got, want) {
		t.Errorf("got the keys %v, want %v", got, want)
	}
}
