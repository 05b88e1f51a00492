package server_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"github.com/tidwall/gjson"

	"loadgen/internal/rundir"
	"loadgen/internal/server"
	"loadgen/internal/support/console"
	"loadgen/internal/support/exit"
	"loadgen/internal/testkit"
)

// secret is known to be one in every test.
const secret = "the-secret"

// A mock is a server with one token to a word. Its zero value lists the model "m", and takes any request.
type mock struct {
	// models is the reply to a request for the list.
	models answer
	// rule, if set, may answer a generation request. It returns the zero answer to let it through.
	rule func(r request) answer
	// cached, if set, returns how much of a prompt is reported as cached.
	cached func(promptTokens int) int
	// tokenizes is the model that /tokenize knows. Without one, there is no such route.
	tokenizes string

	mu        sync.Mutex
	generated []request
}

type answer struct {
	status int
	body   string
}

type request struct {
	gjson.Result
	path string
	// n counts generation requests from 1.
	n int
}

func (r request) model() string { return r.Get("model").Str }

func (r request) has(field string) bool { return r.Get(field).Exists() }

func (r request) output() int {
	return int(max(r.Get("max_tokens").Int(), r.Get("max_completion_tokens").Int()))
}

func (r request) words() int {
	return len(strings.Fields(r.Get("prompt").Str + r.Get("messages.0.content").Str))
}

// The ways in which a mock refuses. None says why.
var (
	badRequest = answer{http.StatusBadRequest, `{"error":"no"}`}
	notFound   = answer{http.StatusNotFound, `{"error":"no"}`}
	crash      = answer{http.StatusInternalServerError, "no"}
	inside200  = answer{http.StatusOK, "data: {\"error\":\"no\"}\n\n"}
	noText     = answer{http.StatusOK, `data: {"choices":[{"finish_reason":"length"}]}` + "\n\ndata: [DONE]\n\n"}
)

func answerIf(a answer, condition func(r request) bool) func(request) answer {
	return func(r request) answer {
		if condition(r) {
			return a
		}
		return answer{}
	}
}

func below(least int, a answer) func(request) answer {
	return answerIf(a, func(r request) bool { return r.output() < least })
}

func only(model string) func(request) answer {
	return answerIf(notFound, func(r request) bool { return r.model() != model })
}

func listing(entries string) answer { return answer{http.StatusOK, `{"data":[` + entries + `]}`} }

func (m *mock) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	body, _ := io.ReadAll(req.Body)
	a := m.answer(request{Result: gjson.ParseBytes(body), path: req.URL.Path})
	w.WriteHeader(a.status)
	_, _ = io.WriteString(w, a.body)
}

func (m *mock) answer(r request) answer {
	switch {
	case r.path == "/v1/models" && m.models.status == 0:
		return listing(`{"id":"m"}`)
	case r.path == "/v1/models":
		return m.models
	case r.path == "/tokenize" && m.tokenizes != "" && r.model() == m.tokenizes:
		return answer{http.StatusOK, fmt.Sprintf(`{"count":%d}`, r.words())}
	case !strings.HasSuffix(r.path, "/completions"):
		return notFound
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	r.n = len(m.generated) + 1
	m.generated = append(m.generated, r)
	if m.rule != nil && m.rule(r).status != 0 {
		return m.rule(r)
	}
	const template = 100
	prompt := template + r.words()
	cached := 0
	if m.cached != nil {
		cached = m.cached(prompt)
	}
	return answer{http.StatusOK, fmt.Sprintf(`data: {"choices":[{"text":"a","finish_reason":"length"}],`+
		`"usage":{"prompt_tokens":%d,"completion_tokens":1,"prompt_tokens_details":{"cached_tokens":%d}}}`+
		"\n\ndata: [DONE]\n\n", prompt, cached)}
}

func (m *mock) requests() int {
	m.mu.Lock()
	defer m.mu.Unlock()
	return len(m.generated)
}

func (m *mock) open(t *testing.T, flags string) *server.Servers {
	t.Helper()
	listener := httptest.NewServer(m)
	t.Cleanup(listener.Close)
	return open(t, listener.URL, flags)
}

func (m *mock) ready(t *testing.T, flags string) (rundir.Server, error) {
	t.Helper()
	return m.open(t, flags).Ready(t.Context(), 0)
}

func open(t *testing.T, url, flags string) *server.Servers {
	t.Helper()
	t.Setenv("OPENAI_API_KEY", "")
	resolved, err := testkit.Input(t, "", append(strings.Fields(flags), "--url", url)...).Resolve()
	testkit.Must(t, err)
	con := console.New(io.Discard)
	con.Secrets.Add(secret)
	servers, err := server.New(resolved.Targets[0], con)
	testkit.Must(t, err)
	t.Cleanup(servers.Close)
	return servers
}

func wantError(t *testing.T, err error, code exit.Code, phrases ...string) {
	t.Helper()
	if exit.CodeOf(err) != code {
		t.Fatalf("got exit code %d (%v), want %d", exit.CodeOf(err), err, code)
	}
	testkit.Contains(t, err.Error(), phrases...)
}
