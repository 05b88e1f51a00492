package exit

import (
	"errors"
	"fmt"
	"io/fs"
	"testing"
)

func TestCodeOf(t *testing.T) {
	plain := errors.New("plain")
	for _, c := range []struct {
		name string
		err  error
		want int
	}{
		{"nil", nil, 0},
		{"a code on nil", With(BadInput, nil), 0},
		{"no code", plain, 1},
		{"bad input", With(BadInput, plain), 2},
		{"gate failed", With(GateFailed, plain), 3},
		{"invalid", With(Invalid, plain), 4},
		{"undecided", With(Undecided, plain), 5},
		{"interrupted", With(Interrupted, plain), 130},
		{"terminated", With(Terminated, plain), 143},
		{"wrapped", fmt.Errorf("context: %w", With(Invalid, plain)), 4},
		{"two codes", With(Interrupted, With(BadInput, plain)), 130},
		{"joined", errors.Join(plain, With(GateFailed, plain), With(Undecided, plain)), 3},
	} {
		if got := CodeOf(c.err); int(got) != c.want {
			t.Errorf("%s: CodeOf(%v) = %d, want %d", c.name, c.err, got, c.want)
		}
	}
}

func TestErrorfKeepsTextAndCause(t *testing.T) {
	err := Errorf(BadInput, "--trace: %w", fs.ErrNotExist)
	if want := "--trace: file does not exist"; err.Error() != want || !errors.Is(err, fs.ErrNotExist) || CodeOf(err) != BadInput {
		t.Errorf("got %q with code %d, want %q with code 2, wrapping its cause", err, CodeOf(err), want)
	}
}
