package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"loadgen/internal/testkit"
)

var shellBlock = regexp.MustCompile("(?s)```sh\n(.*?)```")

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
	ran := 0
	for _, line := range commands(t, filepath.Join(testkit.Root(), "README.md")) {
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
		case line == "loadgen sim &":
			binary := filepath.Join(bin, "loadgen")
			server := exec.CommandContext(t.Context(), binary, "sim", "--listen", address, "--time-scale", "20")
			wait := testkit.Start(t, server)
			t.Cleanup(func() { wait() })
			measure(t, address, short+"--wait 1m --concurrency 1 --requests 1").Exits(0)
		default:
			shell(t, work, strings.ReplaceAll(line, "localhost:8000", address), env...).Exits(0)
			ran++
		}
	}
	if ran < 3 {
		t.Errorf("only %d commands were found", ran)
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
		for _, link := range regexp.MustCompile(`\]\(([\w./-]+)[#)]`).FindAllStringSubmatch(text, -1) {
			if _, err := os.Stat(filepath.Join(filepath.Dir(page), link[1])); err != nil {
				t.Errorf("%s: %v", page, err)
			}
		}
	}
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
