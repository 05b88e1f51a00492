package run

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"loadgen/internal/analysis"
	"loadgen/internal/run/shard"
	"loadgen/internal/rundir"
	"loadgen/internal/testkit"
)

// story returns a text whose words are all different, and start with the given one.
func story(word string, words int) string {
	var text strings.Builder
	for i := range words {
		fmt.Fprintf(&text, "%s%d\n", word, i)
	}
	return text.String()
}

func TestEverySourceQuotesTheText(t *testing.T) {
	for _, flags := range []string{
		"--input-tokens 100 --turns 2 --requests 4",
		"--input-tokens 100 --prefix-tokens 50 --requests 4 --settle 0s",
		"--input-tokens 100 --sessions 2 --hit-ratio 50% --requests 4 --settle 0s",
		"--dataset lengths.jsonl --requests 4",
		"--trace blocks.jsonl",
		"--trace agent.json",
	} {
		t.Chdir(t.TempDir())
		put(t, "story.txt", story("tale", 500))
		put(t, "agent.json",
			`{"id":"a","block_size":32,"requests":[{"type":"s","t":0,"in":100,"out":1,"hash_ids":[1,2,7]}]}`)
		put(t, "lengths.jsonl", `{"input_length":100}`)
		put(t, "blocks.jsonl", `{"timestamp":0,"input_length":100,"output_length":1,"hash_ids":[1,2,3,4]}`)
		inVirtualTime(t, func(t *testing.T, f *fake) {
			p := &tap{fake: f}
			p.send(flags + " --output-tokens 1 --text story.txt --out run")
			for _, req := range p.seen {
				last := strings.Join(req.Messages[len(req.Messages)-1].Content, "")
				words := len(strings.Fields(last))
				if words != 100 && words != 64 || strings.Count(last, "tale") < words/2 || req.Escaped == nil {
					t.Errorf("%s sent %d words: %q", flags, words, last)
				}
			}
		})
	}
}

func TestTheControlIsTheSameWorkForEveryText(t *testing.T) {
	t.Chdir(t.TempDir())
	put(t, "story.txt", story("tale", 500))
	inVirtualTime(t, func(t *testing.T, f *fake) {
		f.measured("run", "--text story.txt --input-tokens 20 --requests 3 --concurrency 1 --warmup 0 --control")
		if plain := slices.DeleteFunc(slices.Clone(f.prompts), func(prompt string) bool {
			return strings.Contains(prompt, "tale")
		}); len(plain) != 2*controlRequests || len(f.prompts) != len(plain)+3 {
			t.Errorf("%d of %d prompts were random words", len(plain), len(f.prompts))
		}
	})
}

func TestARunIsHeldToItsText(t *testing.T) {
	t.Chdir(t.TempDir())
	content := story("tale", 50)
	put(t, "story", content)
	put(t, "copy", strings.ReplaceAll(content, "\n", "\r\n"))
	put(t, "words", content)
	inVirtualTime(t, func(t *testing.T, f *fake) {
		const flags = "--requests 2 --input-tokens 20 --text "
		first, plain := f.measured("first", flags+"story"), f.measured("plain", flags+"words")
		if got := differences(first, f.measured("copied", flags+"copy")); got != "[]" {
			t.Errorf("a copy differs in %s", got)
		}
		testkit.Contains(t, differences(plain, first), "text words story true")
		testkit.Contains(t, differences(plain, f.measured("named", flags+"./words")), "text words ./words true")

		put(t, "story", story("saga", 50))
		changed := f.measured("changed", flags+"story")
		testkit.Contains(t, differences(first, changed), " story@", " true}")
		wantBadInput(t, shard.Mismatch(first.Manifest, changed.Manifest, 1), "shard 1 has", "story@")
		for resume, phrase := range map[string]string{
			"first":              "story has changed",
			"first --text words": "--text cannot change",
			"plain --text copy":  "--text cannot change",
		} {
			_, err := f.setUp("--resume " + resume)
			wantBadInput(t, err, phrase)
		}
		_, err := f.setUp("--resume first --text copy")
		testkit.Must(t, err)
	})
}

func TestASessionSetRemembersItsText(t *testing.T) {
	t.Chdir(t.TempDir())
	put(t, "story", story("tale", 500))
	put(t, "other", story("saga", 500))
	inVirtualTime(t, func(t *testing.T, f *fake) {
		const flags = "--requests 1 --concurrency 1 --settle 0s --session-set "
		const create = " --sessions 1 --input-tokens 200"
		made := f.measured("made", flags+"set.json --text story"+create)
		if got := differences(made, f.measured("read", flags+"set.json")); got != "[]" {
			t.Errorf("reading the set differs in %s", got)
		}
		testkit.Must(t, os.Rename("story", "moved"))
		f.measured("found", flags+"set.json --text moved")
		if sent := slices.Compact(f.prompts); len(sent) != 1 || !strings.Contains(sent[0], "tale") {
			t.Errorf("the one session was sent as %q", sent)
		}

		f.measured("plain", flags+"plain.json"+create)
		for name, want := range map[string]int{"set.json": 2, "plain.json": 1} {
			if set, _ := rundir.ReadSet(name); set.Generator != want {
				t.Errorf("%s has generator %d, want %d", name, set.Generator, want)
			}
		}
		refused := func(set, phrase string) {
			_, err := f.setUp(flags + set)
			wantBadInput(t, err, phrase)
		}
		refused("set.json", "where that file is now")
		refused("set.json --text words", "story, not words")
		refused("set.json --text other", "story, not /")
		refused("plain.json --text other", "--text words, not /")
		put(t, "story", story("tale", 501))
		refused("set.json", "which has changed")
	})
}

func TestATextThatIsShortOrUnusedIsWarnedOf(t *testing.T) {
	t.Chdir(t.TempDir())
	put(t, "story", story("tale", 100))
	for flags, want := range map[string][]analysis.Code{
		"--input-tokens 100":              nil,
		"--input-tokens 20,101":           {analysis.RepeatedText},
		"--input-tokens 50 --turns 2":     {analysis.RepeatedText},
		"--trace builtin:trace.jsonl":     {analysis.RepeatedText},
		"--prompt hi":                     {analysis.IgnoredSetting},
		"--dataset builtin:prompts.jsonl": {analysis.IgnoredSetting},
		"--input-tokens 101 --sessions 1": {analysis.RepeatedText},
		"--input-tokens 101 --rounds 2":   {analysis.RepeatedText},
	} {
		inVirtualTime(t, func(t *testing.T, f *fake) {
			if got := testkit.Codes(f.measured(f.dir, flags+" --text story").Warnings); !slices.Equal(got, want) {
				t.Errorf("%s: got %v, want %v", flags, got, want)
			}
		})
	}
}
