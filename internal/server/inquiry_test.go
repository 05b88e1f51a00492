package server_test

import (
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"

	"loadgen/internal/rundir"
	"loadgen/internal/support/exit"
	"loadgen/internal/testkit"
)

func TestAHealthyServerGetsOneProbe(t *testing.T) {
	m := &mock{}
	found, err := m.ready(t, "")
	testkit.Must(t, err)
	if m.requests() != 1 || m.generated[0].output() != 1 || found.LeastOutput != 0 {
		t.Errorf("%d probes found %+v", m.requests(), found)
	}
}

func TestTheLeastOutputIsFoundHoweverItIsRefused(t *testing.T) {
	refusals := map[string]answer{
		"400":          badRequest,
		"403":          {http.StatusForbidden, ""},
		"500":          crash,
		"inside a 200": inside200,
		"not a stream": {http.StatusOK, `{"error":"no"}`},
		"cut short":    {http.StatusOK, ""},
		"no text":      noText,
	}
	for name, refusal := range refusals {
		t.Run(name, func(t *testing.T) {
			for _, least := range []int{2, 16, 37} {
				for _, flags := range []string{"", "--max-completion-tokens"} {
					found, err := (&mock{rule: below(least, refusal)}).ready(t, flags)
					if err != nil || found.LeastOutput != least {
						t.Errorf("with %q: found %d (%v), want %d", flags, found.LeastOutput, err, least)
					}
				}
			}
			_, err := (&mock{rule: below(16, refusal)}).ready(t, "--output-tokens 15")
			wantError(t, err, exit.BadInput, "raise --output-tokens to 16 or more")
			_, err = (&mock{rule: below(16, refusal)}).ready(t, "--output-tokens 16")
			testkit.Must(t, err)
		})
	}
}

func TestAGatewayMayPassARefusalOnAsItsOwnFailure(t *testing.T) {
	found, err := (&mock{rule: below(16, answer{http.StatusBadGateway, ""})}).ready(t, "")
	if err != nil || found.LeastOutput != 16 {
		t.Errorf("found %d (%v), want 16", found.LeastOutput, err)
	}
}

func TestTheLoadsOwnLengthIsTried(t *testing.T) {
	found, err := (&mock{rule: below(2049, badRequest)}).ready(t, "--output-tokens 4k")
	if err != nil || found.LeastOutput != 2049 {
		t.Errorf("found %d (%v), want 2049", found.LeastOutput, err)
	}
}

func TestADistributionMayNotReachBelowARefusal(t *testing.T) {
	const flags = "--output-tokens 64,uniform(8,32)"
	_, err := (&mock{rule: below(16, badRequest)}).ready(t, flags)
	wantError(t, err, exit.BadInput, "uniform(8,32) can ask for 8")
	// An empty reply is no refusal, and the other replies can still be timed.
	_, err = (&mock{rule: below(16, noText)}).ready(t, flags)
	testkit.Must(t, err)
}

func TestLongHiddenReasoningIsNotWaitedFor(t *testing.T) {
	m := &mock{rule: below(500, noText)}
	found, err := m.ready(t, "--output-tokens 1k")
	if err != nil || found.LeastOutput != 0 || m.requests() > 3 {
		t.Errorf("%d probes found %+v (%v)", m.requests(), found, err)
	}
}

func TestLaterProbesAskForTheLeastOutput(t *testing.T) {
	servers := (&mock{rule: below(16, badRequest)}).open(t, "")
	_, err := servers.Ready(t.Context(), 0)
	testkit.Must(t, err)
	vocabulary, calibration, err := servers.LearnVocabulary(t.Context(), "m")
	if err != nil || calibration != rundir.ByUsage || vocabulary.Overhead != 100 {
		t.Errorf("an overhead of %d by %s (%v), want 100 by usage", vocabulary.Overhead, calibration, err)
	}
}

func TestPassingFailuresAreNotTakenForRefusals(t *testing.T) {
	rules := map[string]func(request) answer{
		"two in three fail": answerIf(crash, func(r request) bool { return r.n%3 != 0 }),
	}
	// A server that is starting may come up at any point of the inquiry.
	for _, failures := range []int{1, 3, 7, 13, 19} {
		rules[strings.Repeat("fails, ", failures)] = answerIf(crash, func(r request) bool { return r.n <= failures })
	}
	for name, rule := range rules {
		found, err := (&mock{rule: rule}).ready(t, "--output-tokens 1")
		if err != nil || found.LeastOutput != 0 {
			t.Errorf("%s: found %+v (%v)", name, found, err)
		}
	}
}

func TestAServerThatStopsAnsweringIsNotTakenToRefuse(t *testing.T) {
	for _, failure := range []answer{crash, {http.StatusTooManyRequests, "no"}} {
		m := &mock{rule: func(r request) answer {
			return []answer{crash, crash, {}, failure}[min(r.n, 4)-1]
		}}
		_, err := m.ready(t, "--output-tokens 7")
		wantError(t, err, exit.CannotRun, "--wait")
	}
}

func TestEveryNeededFlagIsNamedAtOnceAndNoOther(t *testing.T) {
	const userFlags = `--usage continuous --temperature 0 --extra-body {"top_k":1,"user":"u"} --output-tokens 8`
	flag := regexp.MustCompile(`--[a-z-]+( off| final| chat| completions)?|top_k`)
	for _, c := range []struct {
		name    string
		refuses func(r request) bool
		want    []string
	}{
		{"one field", func(r request) bool { return r.has("ignore_eos") }, []string{"--ignore-eos"}},
		{"running usage", func(r request) bool { return r.has("stream_options.continuous_usage_stats") },
			[]string{"--usage final"}},
		{"any unknown field",
			func(r request) bool { return r.has("ignore_eos") || r.has("stream_options") || r.has("top_k") },
			[]string{"--ignore-eos", "--usage off", "top_k", "--extra-body"}},
		{"a field that it insists on", func(r request) bool { return r.has("ignore_eos") || !r.has("user") },
			[]string{"--ignore-eos"}},
		{"a hosted reasoning model",
			func(r request) bool {
				return r.has("ignore_eos") || r.has("temperature") || r.has("max_tokens") || r.output() < 16
			},
			[]string{"--ignore-eos", "--temperature", "--max-completion-tokens", "--output-tokens"}},
		{"no chat template", func(r request) bool { return r.has("messages") || r.has("temperature") },
			[]string{"--temperature", "--api completions"}},
	} {
		for _, refusal := range []answer{badRequest, crash, inside200} {
			_, err := (&mock{rule: answerIf(refusal, c.refuses)}).ready(t, userFlags)
			wantError(t, err, exit.BadInput)
			if got := flag.FindAllString(err.Error(), -1); !slices.Equal(got, c.want) {
				t.Errorf("%s, status %d: the error names %q, want %q", c.name, refusal.status, got, c.want)
			}
		}
	}
}

func TestAClaimToHaveNewTextCached(t *testing.T) {
	for _, c := range []struct {
		name   string
		cached func(prompt int) int
		want   bool
	}{
		{"nothing", func(int) int { return 0 }, false},
		{"the template", func(int) int { return 100 }, false},
		{"the template, rounded up to a block", func(int) int { return 112 }, false},
		{"all but a token", func(prompt int) int { return prompt - 1 }, true},
		{"every whole block", func(prompt int) int { return prompt / 32 * 32 }, true},
		{"both nodes' hits", func(prompt int) int { return 2 * prompt }, true},
	} {
		m := &mock{cached: c.cached}
		found, err := m.ready(t, "")
		if err != nil || found.ClaimsNewHits != c.want || m.requests() != 1 {
			t.Errorf("%s: %d probes found %+v (%v)", c.name, m.requests(), found, err)
		}
	}
}

func TestTheFirstProbeFitsATinyContext(t *testing.T) {
	tooLong := answerIf(badRequest, func(r request) bool { return r.words()+r.output() > 32 })
	known := &mock{rule: tooLong, models: listing(`{"id":"m","max_model_len":32}`)}
	for _, m := range []*mock{known, {rule: tooLong}} {
		found, err := m.ready(t, "--prompt hi --output-tokens 4")
		if err != nil || found.LeastOutput != 0 || known.requests() != 1 {
			t.Errorf("%d probes found %+v (%v)", m.requests(), found, err)
		}
	}
}
