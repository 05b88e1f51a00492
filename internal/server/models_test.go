package server_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"loadgen/internal/rundir"
	"loadgen/internal/support/exit"
	"loadgen/internal/testkit"
)

const withAdapters = `{"id":"sql","parent":"base","max_model_len":null},{"id":"base","max_model_len":900},` +
	`{"id":"legal","parent":"org/unlisted-name"}`

func TestAModelThatIsServedIsFound(t *testing.T) {
	for _, c := range []struct {
		name          string
		models        answer
		given, served string
		context       int
	}{
		{"under models/", listing(`{"id":"models/a","context_length":900},{"id":"models/b"}`), "a", "a", 900},
		{"alone under models/", listing(`{"id":"models/a"}`), "", "a", 0},
		{"with a tag", listing(`{"id":"a:latest","context_length":900}`), "a", "a", 900},
		{"without its tag", listing(`{"id":"a","context_length":900}`), "a:latest", "a:latest", 900},
		{"a deployment", listing(`{"id":"base","context_length":900}`), "mine", "mine", 0},
		{"a wildcard", listing(`{"id":"org/*"},{"id":"b"}`), "org/a", "org/a", 0},
		{"beside a wildcard", listing(`{"id":"*"},{"id":"a","context_length":900}`), "a", "a", 900},
		{"an adapter", listing(withAdapters), "sql", "sql", 900},
		{"an adapter whose parent has another name", listing(withAdapters), "legal", "legal", 900},
		{"the base of adapters", listing(withAdapters), "", "base", 900},
		{"two names for one model", listing(`{"id":"a","root":"/w"},{"id":"b","root":"/w"}`), "", "a", 0},
		{"a bare array", answer{http.StatusOK, `[{"id":"a","context_length":900}]`}, "", "a", 900},
		{"a bare array of names", answer{http.StatusOK, `["a","b"]`}, "b", "b", 0},
		{"a bare array of others", answer{http.StatusOK, `["a","b"]`}, "", "default", 0},
		{"entries without names", listing(`{},{"name":"b"},null`), "a", "a", 0},
		{"HTML", answer{http.StatusOK, `<p>{"data":[{"id":"b"},{"id":"c"}]}`}, "", "default", 0},
		{"401", answer{http.StatusUnauthorized, ""}, "a", "a", 0},
		{"403", answer{http.StatusForbidden, ""}, "a", "a", 0},
		{"404", notFound, "a", "a", 0},
		{"500", crash, "", "default", 0},
		{"503", answer{http.StatusServiceUnavailable, ""}, "a", "a", 0},
	} {
		t.Run(c.name, func(t *testing.T) {
			m := &mock{models: c.models, rule: only(c.served)}
			servers := m.open(t, "--model="+c.given)
			if _, err := servers.Describe(t.Context(), 0); err != nil || m.requests() > 0 {
				t.Errorf("a dry run sent %d requests, and gave the error %v", m.requests(), err)
			}
			found, err := servers.Ready(t.Context(), 0)
			if err != nil || found.Model != c.served || found.ContextLimit != c.context {
				t.Errorf("found %+v (%v), want %s with a context of %d", found, err, c.served, c.context)
			}
		})
	}
}

func TestATypoIsRefused(t *testing.T) {
	_, err := (&mock{}).ready(t, "--model typo")
	wantError(t, err, exit.BadInput, `no model "typo"; it lists m`, "made-up name")
	for _, refusal := range []answer{notFound, crash, inside200} {
		m := &mock{rule: answerIf(refusal, func(r request) bool { return r.model() != "m" })}
		_, err = m.ready(t, "--model typo --wait 1h")
		wantError(t, err, exit.BadInput, `no model "typo"; it lists m`)
	}
}

func TestAFailureThatPassesIsNoProofOfAName(t *testing.T) {
	for _, failure := range []answer{crash, {http.StatusTooManyRequests, ""}} {
		_, err := (&mock{rule: answerIf(failure, func(r request) bool { return r.n == 2 })}).ready(t, "--model typo")
		wantError(t, err, exit.BadInput, "made-up name")
	}
}

func TestAnAdapterAfterAColon(t *testing.T) {
	m := &mock{rule: answerIf(notFound, func(r request) bool {
		_, adapter, isAsked := strings.Cut(r.model(), ":")
		return isAsked && adapter != "sql"
	})}
	_, err := m.ready(t, "--model m:sql")
	testkit.Must(t, err)
}

func TestTheUserIsAskedToPickAModel(t *testing.T) {
	_, err := (&mock{models: listing(`{"id":"a"},{"id":"b"},{"id":"c","parent":"a"}`)}).ready(t, "")
	wantError(t, err, exit.BadInput, "pick one with --model: a, b, c")
	_, err = (&mock{models: answer{http.StatusOK, `["a","b"]`}, rule: only("a")}).ready(t, "")
	wantError(t, err, exit.CannotRun, "--model: a, b")
	_, err = (&mock{models: listing(`{"id":"models/a"}`), rule: only("a")}).ready(t, "--model models/a")
	wantError(t, err, exit.BadInput, "use --model a")
}

func TestAnAdapterIsCountedWithItsParentsTokenizer(t *testing.T) {
	servers := (&mock{models: listing(withAdapters), tokenizes: "base"}).open(t, "--model sql")
	_, err := servers.Ready(t.Context(), 0)
	testkit.Must(t, err)
	if tokens, counted := servers.CountTokens(t.Context(), "sql", "one two three"); tokens != 3 || !counted {
		t.Errorf("counted %d tokens, want 3", tokens)
	}
}

func TestTheListedNamesAreSavedWithinBounds(t *testing.T) {
	entries := `{"id":"m"},{"id":"with-` + secret + `"},{"id":"` + strings.Repeat("x", 300) + `"}`
	var many strings.Builder
	for i := range 2 * rundir.MaxModels {
		fmt.Fprintf(&many, `,{"id":"m%d"}`, i)
	}
	servers := (&mock{models: listing(entries + many.String())}).open(t, "--model m")
	found, err := servers.Ready(t.Context(), 0)
	testkit.Must(t, err)
	if len(found.Models) != rundir.MaxModels || !slices.Equal(found.Models[:2], []string{"m", "m0"}) {
		t.Errorf("saved %d names, which start with %q", len(found.Models), found.Models[:2])
	}
	if found, _ = (&mock{}).ready(t, ""); found.Models != nil {
		t.Errorf("saved %q for a server with one model", found.Models)
	}
}

func TestTheModelsThatRequestsNameArePreferred(t *testing.T) {
	for _, c := range []struct{ list, given, named, want string }{
		{withAdapters, "", "sql", "sql"},
		{withAdapters, "", "sql unlisted", "base"},
		{withAdapters, "legal", "sql", "legal"},
		{`{"id":"a"},{"id":"b"}`, "", "b a", "b"},
	} {
		servers := (&mock{models: listing(c.list)}).open(t, "--model="+c.given)
		servers.Prefer(strings.Fields(c.named))
		if got, err := servers.Describe(t.Context(), 0); err != nil || got.Model != c.want {
			t.Errorf("%+v: got %q and %v", c, got.Model, err)
		}
	}
}
