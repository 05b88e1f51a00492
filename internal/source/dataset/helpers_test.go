package dataset

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"loadgen/internal/route"
	"loadgen/internal/scenario"
	"loadgen/internal/testkit/testfile"
	"loadgen/pkg/stream"
	"loadgen/pkg/workload"
)

// savings are ways to save any text file that leave its meaning alone.
var savings = map[string]func(string) string{
	"clean":        func(s string) string { return s },
	"gzip":         testfile.Zipped,
	"BOM and CRLF": func(s string) string { return "\ufeff" + strings.ReplaceAll(s, "\n", "\r\n") },
	"empty lines":  func(s string) string { return "\n" + s + "\n \n" },
}

// quoted lets tests write JSON with single quotes.
func quoted(text string) string { return strings.ReplaceAll(text, "'", `"`) }

func writeAs(t *testing.T, name, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// open reads content under the name in o.Path, if there is one.
func open(t *testing.T, content string, o Options) *Dataset {
	t.Helper()
	o.Path = writeAs(t, "data"+o.Path, content)
	d, err := Open(o)
	if err != nil {
		t.Fatalf("%s: %v", content, err)
	}
	return d
}

func verbatim() *scenario.Target {
	return &scenario.Target{
		Server:  scenario.Server{Route: route.All[0], Usage: scenario.UsageOff},
		Prompts: scenario.Prompts{Verbatim: true},
	}
}

// wordPrompts has one token for each word, and a template of 3 tokens.
func wordPrompts(t *testing.T) workload.Prompts {
	t.Helper()
	v := workload.Vocabulary{Overhead: 3}
	for i := range 5000 {
		v.Pieces = append(v.Pieces, fmt.Sprintf(" w%d", i))
	}
	corpus, err := workload.NewCorpus(v, "salt")
	if err != nil {
		t.Fatal(err)
	}
	return workload.Prompts{Corpus: corpus, Name: "cell"}
}

// listing writes out a dataset's entries, with a bar between entries and a slash between turns.
func listing(d *Dataset) string {
	var entries []string
	for _, e := range d.entries {
		var turns []string
		for _, t := range e.turns {
			var text string
			for _, result := range t.results {
				text += "result:" + strings.Join(result, "") + " "
			}
			for _, m := range t.messages {
				text += show(m) + " "
			}
			if t.generated > 0 {
				text += fmt.Sprint(t.generated, " ")
			}
			turns = append(turns, fmt.Sprintf("%s→%d", text, t.outputTokens(0, false)))
		}
		extra := strings.TrimPrefix(string(verbatim().Extra(e.body)), "{}")
		entries = append(entries, strings.TrimSpace(strings.Join(turns, " / ")+" "+extra))
	}
	return strings.Join(entries, " | ")
}

func show(m stream.Message) string {
	if m.JSON != nil {
		return string(m.JSON)
	}
	return m.Role + ":" + strings.Join(m.Content, "")
}
