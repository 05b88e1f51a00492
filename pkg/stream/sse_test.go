package stream

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"testing"
)

// events parses input in pieces of the given sizes, used in turn, and returns
// each event as kind:data.
func events(input []byte, sizes ...int) (all []string) {
	var p sseParser
	for i := 0; len(input) > 0; i++ {
		n := min(sizes[i%len(sizes)], len(input))
		piece := bytes.Clone(input[:n])
		for p.feed(piece); p.scan(); {
			all = append(all, fmt.Sprintf("%s:%s", [...]string{"message", "error", "other"}[p.kind], p.data))
		}
		clear(piece) // the reader reuses its buffer
		input = input[n:]
	}
	return all
}

var sseCases = []struct {
	input string
	want  []string
}{
	{"data: a\n\ndata: b\n\n", []string{"message:a", "message:b"}},
	{"data: a\r\n\r\ndata: b\r\rdata: c\n\r\n", []string{"message:a", "message:b", "message:c"}},
	{"data: a\r\ndata: b\rdata: c\n\n", []string{"message:a\nb\nc"}},
	{"data:a\n\ndata:  b \n\n", []string{"message:a", "message: b "}},
	{"data\n\ndata\ndata\n\ndata:", []string{"message:", "message:\n"}},
	{"data: a: b\n\n", []string{"message:a: b"}},
	{": comment\n\n\n\ndata: a\n:more\ndata: b\n\n", []string{"message:a\nb"}},
	{"id: 1\nretry: 5\nother: x\nData: y\ndata : z\n\n", nil},
	{"\xef\xbb\xbfdata: a\n\n\xef\xbb\xbfdata: b\n\n", []string{"message:a"}},
	{"\xef\xbb\xbf\xef\xbb\xbfdata: a\n\n", nil},
	{"event: ping\ndata: a\n\ndata: b\n\n", []string{"other:a", "message:b"}},
	{"event: error\n\ndata: a\n\n", []string{"message:a"}},
	{"data: a\nevent: error\n\nevent: ping\nevent: message\ndata: b\n\n", []string{"error:a", "message:b"}},
	{"error: a\n\n{\"error\":1}\n\n", []string{"error:a", `message:{"error":1}`}},
	{"data: a\x00b\n\n", []string{"message:a\x00b"}},
	{"data: a\n", nil},
}

func TestSSEStandard(t *testing.T) {
	for _, tt := range sseCases {
		for size := 1; size <= len(tt.input); size++ {
			if got := events([]byte(tt.input), size); !slices.Equal(got, tt.want) {
				t.Errorf("%q in pieces of %d = %q, want %q", tt.input, size, got, tt.want)
			}
		}
	}
}

func TestEventLimitCountsAllLines(t *testing.T) {
	var p sseParser
	line := append(append([]byte("data:"), make([]byte, 1<<20-6)...), '\n')
	lines := 0
	for ; p.err == nil && lines < 100; lines++ {
		p.feed(line)
		p.scan()
	}
	if lines != 65 || !errors.Is(p.err, errEventTooLarge) {
		t.Errorf("got %v at line %d of 1 MiB, want the limit at line 65", p.err, lines)
	}
}

func FuzzSSESplits(f *testing.F) {
	for _, tt := range sseCases {
		f.Add([]byte(tt.input), []byte{0, 3, 1})
	}
	f.Fuzz(func(t *testing.T, input, splits []byte) {
		sizes := []int{1}
		for _, s := range splits {
			sizes = append(sizes, int(s)+1)
		}
		if got, want := events(input, sizes...), events(input, len(input)); !slices.Equal(got, want) {
			t.Errorf("%q in pieces of %v = %q, but whole = %q", input, sizes, got, want)
		}
	})
}
