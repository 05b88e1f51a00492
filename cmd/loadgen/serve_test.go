package main

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"

	"loadgen/internal/analysis"
	"loadgen/internal/rundir"
	"loadgen/internal/testkit"
)

const (
	oneLevel = short + "--concurrency 1 --requests 3 "
	// serveSim serves the simulator at the target's address.
	serveSim = `loadgen sim --time-scale 4 --listen "${LOADGEN_URL#http://}"`
	// killOnce is a hook that kills loadgen the first time that it runs.
	killOnce = `[ -e "$LOADGEN_OUT/once" ] || { touch "$LOADGEN_OUT/once"; kill -9 $PPID; }`
)

func freeAddress(t *testing.T) string { return fmt.Sprint("127.0.0.1:", testkit.FreePort(t)) }

func servedModel(target *analysis.Target) string { return target.Servers[0].Model }

// watched returns a command that runs until it is stopped, and a function that returns once it has gone.
func watched(t *testing.T) (command string, awaitEnd func()) {
	pipe := filepath.Join(t.TempDir(), "pipe")
	testkit.Must(t, syscall.Mkfifo(pipe, 0o666))
	gone := make(chan struct{})
	go func() {
		defer close(gone)
		_, _ = os.ReadFile(pipe)
	}()
	return "sleep 600 > " + pipe, func() { <-gone }
}

func TestServersStartInOrderAndStopInReverse(t *testing.T) {
	scenario := testkit.Write(t, "two.yaml", `
var: {model: shared}
before_target: "true"
after_target: "true"
serve: [sleep 600, '`+serveSim+` --model "$LOADGEN_VAR_MODEL"']
targets: [{name: a}, {name: b, var: {MODEL: own, hf_token: hf_0123456789}}]`)
	result := measure(t, freeAddress(t), oneLevel, scenario).Exits(0)
	equal(t, "models", each(result.Summary().Targets, servedModel), "shared", "own")
	log := testkit.Read(t, result.Dir, rundir.HooksFile)
	events := regexp.MustCompile(`Z (.*: (started|stopped))`).FindAllStringSubmatch(log, 6)
	equal(t, "the first target's commands", each(events, func(match []string) string { return match[1] }),
		"before_target: started", "serve 1: started", "serve 2: started",
		"serve 2: stopped", "serve 1: stopped", "after_target: started")
	testkit.Contains(t, log, "serve 2| serving simulated model own")
	if strings.Contains(log+testkit.Read(t, result.Dir, rundir.ManifestFile), "hf_0123") {
		t.Error("a secret variable was saved")
	}
}

func TestAServerThatExitsAtTheStartEndsTheRun(t *testing.T) {
	child, awaitChild := watched(t)
	measure(t, freeAddress(t), oneLevel, "--serve", child+" & sleep 0.2; echo no GP''U; exit 7").Exits(1).
		Says("exit status 7", "| no GPU", "hooks.log")
	awaitChild()
	measure(t, freeAddress(t), oneLevel, "--serve", serveSim+" &").Exits(1).
		Says("exit status 0", "stay in the foreground")
}

func TestAServerThatDiesMidLevelIsNamedAndTheLevelIsMeasuredAgain(t *testing.T) {
	const dieOnce = serveSim + ` & [ -e "$LOADGEN_OUT/once" ] && wait; touch "$LOADGEN_OUT/once"
		until [ -s "$LOADGEN_OUT/requests.jsonl" ]; do sleep 0.01; done
		kill -9 $!; sleep 0.3; echo out of mem''ory; exit 3`
	result := measure(t, freeAddress(t), short+"--concurrency 1 --requests 60", "--serve", dieOnce).Exits(1).
		Says("exit status 3", "| out of memory")
	equal(t, "complete", each(result.Levels(), complete), false)
	loadgen(t, "run", "--resume", result.Dir).Exits(0)
	equal(t, "successes", each(result.Levels(), succeeded), 60)
}

func TestNoSignalLeavesAServerOrItsChildrenBehind(t *testing.T) {
	if _, err := exec.LookPath("setsid"); err != nil || runtime.GOOS != "linux" {
		t.Skip("skipped: it needs Linux's setsid")
	}
	for signal, code := range map[syscall.Signal]int{syscall.SIGINT: 130, syscall.SIGKILL: -1} {
		child, awaitChild := watched(t)
		daemon, awaitDaemon := watched(t)
		dir := filepath.Join(t.TempDir(), "run")
		command := fmt.Sprintf("env -i %s & (setsid %s &); %s", child, daemon, serveSim)
		args := runArgs(dir, freeAddress(t), short+"--concurrency 1 --duration 1m", "--serve", command)
		process, wait := spawn(t, dir, args...)
		awaitLines(filepath.Join(dir, rundir.RequestsFile), 1)
		testkit.Must(t, process.Signal(signal))
		wait().Exits(code)
		awaitChild()
		awaitDaemon()
	}
}

func TestAnotherServerIsNotMeasuredInPlaceOfTheServedOne(t *testing.T) {
	s := serve(t, quick(), nil)
	measure(t, s.URL, oneLevel, "--serve", "sleep 600").Exits(1).Says("answers before --serve has started anything")
	equal(t, "requests at the other server", []int{len(s.seen())}, 0)

	// A gateway that is always up says that it has nothing behind it.
	started := filepath.Join(t.TempDir(), "started")
	gateway := serve(t, quick(), func(w http.ResponseWriter, _ seen) bool {
		_, err := os.Stat(started)
		return err != nil && reply(w, http.StatusBadGateway, "")
	})
	measure(t, gateway.URL, oneLevel, "--serve", "touch "+started+"; sleep 600").Exits(0)
}

func TestAServerThatAnswersBeforeItsHookIsInEveryReport(t *testing.T) {
	result := measure(t, serve(t, quick(), nil).URL, oneLevel+"--before-target true --after-target true").Exits(0)
	equal(t, "warnings", testkit.Codes(result.Summary().Warnings), analysis.StaleServer)
	loadgen(t, "report", result.Dir).Exits(0).Says("answers before before_target has run")
}

// killedIn runs two targets whose hooks note their names, and kills loadgen inside the given hook of a target.
// The returned function lists the hooks that have run since the kill, with "+" for "before_" and "-" for "after_".
func killedIn(t *testing.T, hook, target string) (dir string, hooks func() string) {
	text := "targets: [{name: a}, {name: b}]\n"
	isFirstVisit := "[ $LOADGEN_HOOK$LOADGEN_TARGET = " + hook + target + ` ] && [ ! -e "$LOADGEN_OUT/once" ]`
	names := []string{"before_run", "after_run", "before_target", "after_target", "before_level", "after_level"}
	for _, name := range names {
		text += name + ": |\n" +
			"  if " + isFirstVisit + "; then " + killOnce + "; exit; fi\n" +
			"  echo $LOADGEN_HOOK$LOADGEN_TARGET >> \"$LOADGEN_OUT/order\"\n"
	}
	dir = filepath.Join(t.TempDir(), "run")
	scenario := testkit.Write(t, "hooks.yaml", text)
	_, wait := spawn(t, dir, runArgs(dir, serve(t, quick(), nil).URL, oneLevel, scenario)...)
	wait().Exits(-1)
	before := testkit.Read(t, dir, "order")
	return dir, func() string {
		since := strings.TrimPrefix(testkit.Read(t, dir, "order"), before)
		return strings.NewReplacer("before_", "+", "after_", "-", "\n", " ").Replace(strings.TrimSpace(since))
	}
}

func TestResumingFinishesTheCleanUpThatIsOwed(t *testing.T) {
	const measureB = " +run +targetb +levelb -levelb -targetb -run"
	for _, tt := range []struct{ hook, target, want string }{
		{"after_level", "a", "-levela -targeta -run" + measureB},
		{"after_target", "a", "-targeta -run" + measureB},
		{"before_target", "b", "-targetb -run" + measureB},
		{"after_level", "b", "-levelb -targetb -run"},
		{"after_run", "", "-run"},
	} {
		dir, hooks := killedIn(t, tt.hook, tt.target)
		for range 2 { // the second time, nothing is owed
			loadgen(t, "run", "--resume", dir).Exits(0)
			equal(t, "hooks after a kill in "+tt.hook+" "+tt.target, []string{hooks()}, tt.want)
		}
	}
}

func TestResumingARunThatRecordedNoScopes(t *testing.T) {
	dir, hooks := killedIn(t, "after_target", "a")
	events := regexp.MustCompile(`.*"scope":.*\n`).ReplaceAllString(testkit.Read(t, dir, rundir.EventsFile), "")
	testkit.Must(t, os.WriteFile(filepath.Join(dir, rundir.EventsFile), []byte(events), 0o666))
	loadgen(t, "run", "--resume", dir).Exits(0)
	testkit.Contains(t, hooks(), "-targeta -targetb -run +run +targetb")
}

func TestResumingMeasuresEachTargetsOwnServer(t *testing.T) {
	scenario := testkit.Write(t, "two.yaml", `
serve: '`+serveSim+` --model $LOADGEN_TARGET'
after_level: '`+killOnce+`'
targets: [{name: a}, {name: b}]`)
	dir := filepath.Join(t.TempDir(), "run")
	_, wait := spawn(t, dir, runArgs(dir, freeAddress(t), oneLevel, scenario)...)
	killed := wait().Exits(-1)
	loadgen(t, "run", "--resume", dir).Exits(0)
	equal(t, "models", each(killed.Summary().Targets, servedModel), "a", "b")
}

func TestAFailedCleanUpIsTriedAgainOnResuming(t *testing.T) {
	const failingHook = `echo >> "$LOADGEN_OUT/tries"; exit 9`
	result := measure(t, serve(t, quick(), nil).URL, oneLevel, "--after-target", failingHook).Exits(1)
	loadgen(t, "run", "--resume", result.Dir).Exits(0).Says("exit status 9")
	equal(t, "tries", []int{len(testkit.Read(t, result.Dir, "tries"))}, 2)
	equal(t, "warnings", testkit.Codes(result.Summary().Warnings), analysis.CleanupFailed)
}

func TestASignalThatComesTwiceStillCleansUp(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "run")
	flags := short + "--concurrency 1 --duration 1m"
	const slowHook = `sleep 0.2; touch "$LOADGEN_OUT/cleaned"`
	process, wait := spawn(t, dir, runArgs(dir, serve(t, quick(), nil).URL, flags, "--after-run", slowHook)...)
	awaitLines(filepath.Join(dir, rundir.RequestsFile), 1)
	for range 2 {
		testkit.Must(t, process.Signal(syscall.SIGTERM))
		time.Sleep(5 * time.Millisecond)
	}
	equal(t, "complete", each(wait().Exits(143).Levels(), complete), false)
	testkit.Read(t, dir, "cleaned")
}
