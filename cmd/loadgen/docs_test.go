package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"loadgen/internal/analysis"
	"loadgen/internal/support/exit"
	"loadgen/internal/testkit"
)

var (
	shellBlock   = regexp.MustCompile("(?s)```sh\n(.*?)```")
	yamlBlock    = regexp.MustCompile("(?s)```yaml\n(.*?)```")
	relativeLink = regexp.MustCompile(`\]\(([\w./-]*)(?:#([\w-]+))?\)`)
	heading      = regexp.MustCompile(`(?m)^#+ (.*)`)
	punctuation  = regexp.MustCompile(`[^\w -]`)
)

// commands returns the lines of a page's shell blocks, with continued lines joined.
func commands(t *testing.T, path string) (lines []string) {
	for _, block := range shellBlock.FindAllStringSubmatch(testkit.Read(t, path), -1) {
		for line := range strings.Lines(strings.ReplaceAll(block[1], "\\\n", " ")) {
			lines = append(lines, strings.TrimSpace(line))
		}
	}
	return lines
}

func shell(t *testing.T, dir, command string, env ...string) testkit.Result {
	cmd := exec.CommandContext(t.Context(), "sh", "-c", command)
	cmd.Dir = dir
	cmd.Env = append(os.Environ(), env...)
	result := testkit.Start(t, cmd)()
	result.Stderr += "\n$ " + command
	return result
}

// skipIfShort is for the tests that make test-examples runs.
func skipIfShort(t *testing.T) {
	t.Helper()
	if testing.Short() {
		t.Skip("skipped: make test-examples runs it")
	}
}

func TestExampleCommandsOfTheREADME(t *testing.T) {
	skipIfShort(t)
	if _, err := exec.LookPath("make"); err != nil {
		t.Skip("skipped: it needs make")
	}
	bin, work := t.TempDir(), t.TempDir()
	address := freeAddress(t)
	env := []string{"PATH=" + bin + ":" + os.Getenv("PATH"), "GOBIN=" + bin, "MAKEFLAGS="}
	onSimulator := strings.NewReplacer(
		"loadgen sim", "loadgen sim --time-scale 4 --listen "+address,
		"localhost:8000", address,
	)
	readme := filepath.Join(testkit.Root(), "README.md")
	storage := onSimulator.Replace(yamlBlock.FindStringSubmatch(testkit.Read(t, readme))[1])
	testkit.Must(t, os.WriteFile(filepath.Join(work, "storage.yaml"), []byte(storage), 0o600))
	ran := 0
	for _, line := range commands(t, readme) {
		line, _, _ = strings.Cut(line, " #")
		line = strings.TrimSpace(line)
		switch {
		case line == "make test": // That command runs this test, so it is left out.
		case line == "make demo":
			demo := fmt.Sprintf("%s BIN=%s/demo ARGS='--out %s/demo'", line, bin, work)
			// Its verdicts depend on how busy the machine is, so package run checks them in virtual time.
			shell(t, testkit.Root(), demo, env...).Exits(0).Shows("SIMULATED", "local", "array", "recompute")
		case strings.HasPrefix(line, "go install"):
			shell(t, testkit.Root(), line, env...).Exits(0)
		case strings.Contains(line, " --out "):
			measureExample(t, work, onSimulator.Replace(line)+" --url "+address, env)
			ran++
		default:
			shell(t, work, line, env...).Exits(0)
		}
	}
	if ran < 3 {
		t.Errorf("only %d runs were found, want a sweep, a tuning run and a storage comparison", ran)
	}
}

// measureExample runs a command that saves a run. Only a starved client may make a level of it invalid.
func measureExample(t *testing.T, dir, command string, env []string) {
	t.Helper()
	result := shell(t, dir, command, env...)
	if result.Code != int(exit.Invalid) {
		result.Exits(0)
		return
	}
	_, afterOut, _ := strings.Cut(command, " --out ")
	result.Dir = filepath.Join(dir, strings.Fields(afterOut)[0])
	for _, level := range result.Levels() {
		for _, reason := range level.Invalid {
			if reason.Code != analysis.ClientBottleneck {
				t.Errorf("%s: level %d is invalid: %s", command, level.Index, reason.Message)
			}
		}
	}
}

// anchors returns the anchors that GitHub gives to a page's headings.
func anchors(t *testing.T, path string) (found []string) {
	for _, match := range heading.FindAllStringSubmatch(testkit.Read(t, path), -1) {
		words := punctuation.ReplaceAllString(strings.ToLower(match[1]), "")
		found = append(found, strings.ReplaceAll(words, " ", "-"))
	}
	return found
}

// checkLinks checks that each relative link of a page leads to a file, and to a heading if it names one.
func checkLinks(t *testing.T, page string) {
	for _, link := range relativeLink.FindAllStringSubmatch(testkit.Read(t, page), -1) {
		path, anchor := page, link[2]
		if link[1] != "" {
			path = filepath.Join(filepath.Dir(page), link[1])
		}
		if _, err := os.Stat(path); err != nil {
			t.Errorf("%s: %v", page, err)
		} else if anchor != "" && !slices.Contains(anchors(t, path), anchor) {
			t.Errorf("%s: %s has no heading #%s", page, path, anchor)
		}
	}
}

// The docs' runs take minutes or need files, so only their flags and keys are checked.
func TestTheDocsNameRealFlagsAndPages(t *testing.T) {
	pages, _ := filepath.Glob(filepath.Join(testkit.Root(), "docs", "*.md"))
	var all strings.Builder
	for _, page := range append(pages, filepath.Join(testkit.Root(), "README.md")) {
		text := testkit.Read(t, page)
		all.WriteString(text)
		for _, line := range commands(t, page) {
			if strings.HasPrefix(line, "loadgen ") {
				command, _, _ := strings.Cut(line, " >")
				command, _, _ = strings.Cut(command, " #")
				shell(t, t.TempDir(), strings.TrimSuffix(command, "&")+" --help").Exits(0)
			}
		}
		checkLinks(t, page)
	}
	checkLinks(t, filepath.Join(testkit.Root(), "cmd", "loadgen", "testdata", "corrections.md"))
	codes := warningCodes(t)
	if len(codes) == 0 {
		t.Error("no warning code was found")
	}
	for _, code := range codes {
		if !strings.Contains(all.String(), "`"+code+"`") {
			t.Errorf("the docs do not explain %s", code)
		}
	}
}

// warningCodes returns the value of each analysis.Code.
func warningCodes(t *testing.T) (codes []string) {
	files, _ := filepath.Glob(filepath.Join(testkit.Root(), "internal", "analysis", "*.go"))
	for _, file := range files {
		for _, match := range regexp.MustCompile(`Code += "(\w+)"`).FindAllStringSubmatch(testkit.Read(t, file), -1) {
			codes = append(codes, match[1])
		}
	}
	return codes
}
