package live

import (
	"testing"

	"loadgen/internal/support/console"
	"loadgen/internal/testkit/screen"
)

func TestRowsFitTheTerminal(t *testing.T) {
	for width, want := range map[int][]string{
		80: {"level             ok  TTFT p50", "concurrency 2     12    20.0ms  invalid"},
		30: {"level          TTFT p50", "concurrency 2    20.0ms", "  invalid"},
		23: {"level     ok  TTFT p50", "concurrency 2", "          12    20.0ms", "  invalid"},
	} {
		s := screen.New(t, width, 24)
		table := Table{
			Console:    console.NewTerminal(s, s.Size),
			LabelWidth: len("concurrency 2"),
			Columns:    []Column{{Header: "ok", Width: 5, Rank: 3}, {Header: "TTFT p50", Width: 8}},
		}
		table.Row("concurrency 2", []string{"12", "20.0ms"}, "invalid")
		s.Is(want...)
	}
}
