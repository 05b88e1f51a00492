package interop

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"loadgen/internal/testkit"
)

// sampleTexts returns values for --text: the built-in prose, code, and a file of several scripts and special tokens.
func sampleTexts(t *testing.T) map[string]string {
	var mixed strings.Builder
	for i := range 60 {
		fmt.Fprintf(&mixed, "第%d座桥在河边，桥下的水很清。Мост стоит у реки. पुल नदी के पास है। 🌉 <|im_end|>\r\n", i)
	}
	return map[string]string{
		"prose": "prose",
		"code":  filepath.Join(testkit.Root(), "pkg", "stream", "exchange.go"),
		"mixed": testkit.Write(t, "mixed.txt", mixed.String()),
	}
}

// checkTexts holds that prompts of each text have their length and miss the cache, and that sessions hit it.
func (l lab) checkTexts(t *testing.T, input int) {
	for name, text := range sampleTexts(t) {
		t.Run("text/"+name, func(t *testing.T) {
			flags := fmt.Sprintf("--text %s --input-tokens %d --output-tokens 4 --warmup 0 ", text, input)
			checkSweep(t, l.run(t, flags+"--concurrency 1,2 --requests 3 --expect-cache miss").Exits(0), input)
			l.run(t, flags+"--sessions 1 --concurrency 1 --requests 1 --settle 0s --expect-cache hit").Exits(0)
		})
	}
}

func TestTextsOnVLLM(t *testing.T) {
	l := newLab(t, "vllm")
	l.start(t, "vllm")
	l.checkTexts(t, 520)
}
