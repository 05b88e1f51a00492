package scenario

import (
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/spf13/pflag"

	"loadgen/internal/support/exit"
)

func init() { _ = flag.Set("rapid.seed", "1") }

// inTempDir moves the test to an empty folder, where read writes its scenario.
func inTempDir(t *testing.T) {
	t.Helper()
	t.Chdir(t.TempDir())
	t.Setenv("OPENAI_API_KEY", "")
}

func write(t *testing.T, path, content string) {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
}

func parseFlags(t *testing.T, args ...string) *Flags {
	t.Helper()
	flags := NewFlags()
	set := pflag.NewFlagSet("run", pflag.ContinueOnError)
	for _, group := range flags.Groups {
		set.AddFlagSet(group)
	}
	if err := set.Parse(args); err != nil || set.NArg() > 0 {
		t.Fatalf("%q: error %v, stray arguments %q", args, err, set.Args())
	}
	return flags
}

// read reads flags over the text of a scenario file, s.yaml, which may be "".
func read(t *testing.T, file string, args ...string) *Input {
	t.Helper()
	if file == "" {
		return Read("", parseFlags(t, args...))
	}
	write(t, "s.yaml", file)
	return Read("s.yaml", parseFlags(t, args...))
}

func mustResolve(t *testing.T, file string, args ...string) *Scenario {
	t.Helper()
	s, err := read(t, file, args...).Resolve()
	if err != nil {
		t.Fatalf("%q with %q: %v", file, args, err)
	}
	return s
}

func wantMistake(t *testing.T, input string, err error, want string) {
	t.Helper()
	if exit.CodeOf(err) != exit.BadInput || err.Error() != want {
		t.Errorf("%q:\n got %v\nwant %s", input, err, want)
	}
}

// split cuts arguments at spaces. In a header, ":_" stands for ": ".
func split(args string) []string {
	words := strings.Fields(args)
	for i, word := range words {
		words[i] = strings.ReplaceAll(word, ":_", ": ")
	}
	return words
}
