package run

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"loadgen/internal/analysis"
	"loadgen/internal/analysis/compare"
	"loadgen/internal/support/exit"
	"loadgen/internal/testkit"
)

const oneRequest = "concurrency: 1\nrequests: 1\nwarmup: 0\n"

// withoutLoad returns the diary without the entries of cells.
func (f *fake) withoutLoad() *fake {
	f.diary = slices.DeleteFunc(f.diary, func(entry string) bool { return strings.HasPrefix(entry, "load ") })
	return f
}

func wantStrings(t *testing.T, what string, got []string, want ...string) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Errorf("%s:\n got %q\nwant %q", what, got, want)
	}
}

func TestAServerRestartsOnlyForWhatItCanSee(t *testing.T) {
	const hook = "before_level: echo $VAR_A$VAR_B # $LOADGEN_VAR_A\n"
	const matrix = "matrix: {var.a: [a, b], var.b: [1, 2]}\n"
	for yaml, want := range map[string]string{
		"serve: vllm $LOADGEN_VAR_B $VAR_B\n" + matrix + hook: "vllm $LOADGEN_VAR_B 1, echo a1, echo b1, stop, " +
			"vllm $LOADGEN_VAR_B 2, echo a2, echo b2, stop",
		// The server is not given a variable that changes while it is up.
		"serve: vllm $VAR_A\n" + matrix + hook:             "vllm $VAR_A, echo a1, echo a2, echo b1, echo b2, stop",
		"serve: ./script\nmatrix: {var.a: [a, b]}":         "./script, stop, ./script, stop",
		"serve: ./script\nmatrix: {temperature: [0, 1]}":   "./script, stop",
		"matrix: {gpus: [1, 2], serve: [x, y]}\nrounds: 2": "x, stop, y, stop, y, stop, x, stop",
		"before_target: up $TARGET$VAR_A\nmatrix: {gpus: [1, 2], var.a: [1, 2]}\ntargets: [{name: p}, {name: q}]": "" +
			"up p1, up q1, up p2, up q2",
	} {
		inVirtualTime(t, func(t *testing.T, f *fake) {
			_, err := f.run(t.Context(), oneRequest+yaml)
			testkit.Must(t, err)
			f.withoutLoad().wantDiary(want)
		})
	}
}

func TestEachPointHasItsOwnFiguresAndSettings(t *testing.T) {
	inVirtualTime(t, func(t *testing.T, f *fake) {
		f.on = func(entry string) error {
			if d, err := time.ParseDuration(entry); err == nil {
				f.latency = func(int) time.Duration { return d }
			}
			return nil
		}
		result, err := f.run(t.Context(), `
serve: $VAR_DELAY
concurrency: [1, 2]
requests: 20
rounds: 2
matrix: {slo: [ttft=150ms, ttft=1s], var.delay: [100ms, 200ms]}
`)
		testkit.Must(t, err)
		var got []string
		for _, l := range result.Findings.Levels {
			got = append(got, fmt.Sprintf("%d %s: %d in %.0f ms, %.0f good/s",
				l.Index, l, l.Requests.OK, l.TTFT.P50, *l.GoodputPerSecond))
		}
		wantStrings(t, "levels", got,
			"0 slo=ttft=150ms var.delay=100ms, concurrency 1: 40 in 100 ms, 10 good/s",
			"1 slo=ttft=150ms var.delay=100ms, concurrency 2: 40 in 100 ms, 20 good/s",
			"2 slo=ttft=150ms var.delay=200ms, concurrency 1: 40 in 200 ms, 0 good/s",
			"3 slo=ttft=150ms var.delay=200ms, concurrency 2: 40 in 200 ms, 0 good/s",
			"4 slo=ttft=1s var.delay=100ms, concurrency 1: 40 in 100 ms, 10 good/s",
			"5 slo=ttft=1s var.delay=100ms, concurrency 2: 40 in 100 ms, 20 good/s",
			"6 slo=ttft=1s var.delay=200ms, concurrency 1: 40 in 200 ms, 5 good/s",
			"7 slo=ttft=1s var.delay=200ms, concurrency 2: 40 in 200 ms, 10 good/s")
	})
}

func TestEachPointHasItsOwnSearch(t *testing.T) {
	inVirtualTime(t, func(t *testing.T, f *fake) {
		f.latency = func(inFlight int) time.Duration { return time.Duration(inFlight) * 100 * time.Millisecond }
		result, err := f.run(t.Context(), "search: concurrency\nmatrix: {slo: [ttft=350ms, ttft=650ms]}")
		testkit.Must(t, err)
		var got []string
		for _, target := range result.Findings.Targets {
			got = append(got, fmt.Sprint(*target.Search.Best))
		}
		wantStrings(t, "the loads found", got, "3", "6")
	})
}

func TestPointsShareNoPromptAndPopulateJustBeforeTheyRead(t *testing.T) {
	inVirtualTime(t, func(t *testing.T, f *fake) {
		_, err := f.run(t.Context(), oneRequest+"sessions: 1\nmatrix: {gpus: [1, 2]}\ntargets: [{name: a}, {name: b}]")
		testkit.Must(t, err)
		f.wantDiary("settle a, settle b, load a, load b, settle a, settle b, load a, load b")
		// Each prompt goes by the order in which it was first sent.
		var order []int
		for _, prompt := range f.prompts {
			order = append(order, slices.Index(f.prompts, prompt))
		}
		if want := []int{0, 0, 0, 0, 4, 4, 4, 4}; !slices.Equal(order, want) {
			t.Errorf("the prompts are %v, want %v", order, want)
		}
	})
	inVirtualTime(t, func(t *testing.T, f *fake) {
		_, err := f.run(t.Context(), oneRequest+"prefix_tokens: 18\nmatrix: {gpus: [1, 2]}")
		testkit.Must(t, err)
		start := f.prompts[0][:50]
		if !strings.HasPrefix(f.prompts[1], start) || strings.HasPrefix(f.prompts[3], start) {
			t.Errorf("each point should have a prefix of its own, but the prompts are %q", f.prompts)
		}
	})
}

func failuresOf(f *compare.Findings) (failures []string) {
	for _, target := range f.FailedPoints() {
		failures = append(failures, fmt.Sprint(target, ": ", target.Failure))
	}
	return failures
}

func TestAPointThatFailsToStartIsReportedAndResumed(t *testing.T) {
	for _, commands := range []string{"serve: up $VAR_N", "before_target: up $VAR_N\nafter_target: stop"} {
		inVirtualTime(t, func(t *testing.T, f *fake) {
			f.failAt("up 2")
			result, err := f.run(t.Context(), oneRequest+commands+
				"\nmatrix: {var.n: [1, 2, 3]}\ngate: ['ttft.p50<1s', 'ttft.p50{var.n=3}<2s']")
			wantError(t, err, "could not measure 1 of 3 points: var.n=2")
			f.wantDiary("up 1, load default, stop, up 2, stop, up 3, load default, stop")
			found := result.Findings
			wantStrings(t, "failures", failuresOf(found), "var.n=2: the server did not start: up 2 failed")
			codes := testkit.Codes(found.Warnings)
			isWarned := slices.Equal(codes, []analysis.Code{analysis.PointFailed})
			if exit.CodeOf(err) != exit.CannotRun || found.Complete || !isWarned {
				t.Errorf("got exit %d, complete %t and the warnings %v", exit.CodeOf(err), found.Complete, codes)
			}
			if found.Count(compare.Passed) != 3 || found.Count(compare.Undecided) != 1 {
				t.Errorf("only the failed point's gate should be undecided: %v", found.Gates)
			}

			result, err = f.resume()
			testkit.Must(t, err)
			f.wantDiary("up 2, load default, stop")
			if found := result.Findings; !found.Complete || len(found.Warnings) > 0 || len(found.Levels) != 3 {
				t.Errorf("the resumed run has %d levels and the warnings %v", len(found.Levels), found.Warnings)
			}
		})
	}
}

func TestAServerThatIsLostIsStartedAgainForTheOtherPoints(t *testing.T) {
	inVirtualTime(t, func(t *testing.T, f *fake) {
		f.on = func(string) error {
			if len(f.diary) == 3 {
				f.exit(errors.New("out of memory"))
			}
			return nil
		}
		result, err := f.run(t.Context(), oneRequest+"serve: up\nmatrix: {temperature: [0, 1, 2]}")
		wantError(t, err, "could not measure 1 of 3 points")
		f.wantDiary("up, load default, load default, stop, up, load default, stop")
		wantStrings(t, "failures", failuresOf(result.Findings), "temperature=1: the server was lost: out of memory")
	})
}

func TestAPromptThatOutgrowsAPointIsNotBlamedOnTheServer(t *testing.T) {
	inVirtualTime(t, func(t *testing.T, f *fake) {
		f.on = func(entry string) error {
			if size, isStart := strings.CutPrefix(entry, "up "); isStart {
				f.context, _ = strconv.Atoi(size)
			}
			return nil
		}
		result, err := f.run(t.Context(), oneRequest+"serve: up $VAR_N\nmatrix: {var.n: [10, 100]}")
		wantError(t, err, "could not measure 1 of 2 points: var.n=10;")
		table := strings.Join(strings.Fields(tableOf(t, result.Findings)), " ")
		testkit.Contains(t, result.Findings.Warnings[0].Message, "the settings do not suit this server: 20 input")
		if strings.Contains(table, "server failed") {
			t.Errorf("the server is blamed in: %s", table)
		}
	})
}

func TestOtherFailuresEndAMatrix(t *testing.T) {
	const yaml = oneRequest + "serve: up $VAR_N\nbefore_level: warm\nmatrix: {var.n: [1, 2]}"
	inVirtualTime(t, func(t *testing.T, f *fake) {
		f.failAt("warm")
		_, err := f.run(t.Context(), yaml)
		wantError(t, err, "target var.n=1: warm failed")
		f.wantDiary("up 1, warm, stop")
	})
	inVirtualTime(t, func(t *testing.T, f *fake) {
		f.answers = true
		_, err := f.run(t.Context(), yaml)
		wantError(t, err, "answers before --serve has started anything")
		f.wantDiary("")
	})
}

func TestAKilledMatrixCleansUpWithItsPointsVariables(t *testing.T) {
	inVirtualTime(t, func(t *testing.T, f *fake) {
		killed := f.killAt("up 2")
		_, err := f.run(t.Context(), oneRequest+"before_target: up $VAR_N\nafter_target: down $VAR_N\n"+
			"matrix: {var.n: [1, 2]}")
		testkit.Must(t, err)
		f.dir = killed
		_, err = f.resume()
		testkit.Must(t, err)
		f.wantDiary("down 2, up 2, load default, down 2")
	})
}

func TestAMatrixWarnsOfEachThingOnce(t *testing.T) {
	inVirtualTime(t, func(t *testing.T, f *fake) {
		result, err := f.run(t.Context(), oneRequest+`
attainment: 90%
temperature: 0.5
before_run: echo $LOADGEN_VAR_A
matrix: {temperature: [0, 1], var.a: [1, 2]}
`)
		testkit.Must(t, err)
		var got []string
		for _, note := range result.Findings.Warnings {
			got = append(got, note.Message)
		}
		wantStrings(t, "warnings", got,
			"--temperature has no effect where it is given: --matrix replaces it",
			"--attainment has no effect: there is no --slo to attain",
			"--var a has no effect: no command uses $LOADGEN_VAR_A (on a command line, that takes single quotes)")
	})
}
