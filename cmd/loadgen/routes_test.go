package main

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"loadgen/internal/analysis"
	"loadgen/internal/rundir"
	"loadgen/internal/sim"
	"loadgen/internal/testkit"
	"loadgen/pkg/metrics"
)

var newerRoutes = []string{"responses", "messages"}

// countsOf lists what no route may change of a run's requests.
func countsOf(result testkit.Result) []string {
	counts := each(result.Records(metrics.Measure), func(r *metrics.Record) string {
		cached := "no count"
		if r.CachedTokens != nil {
			cached = fmt.Sprint(*r.CachedTokens)
		}
		return fmt.Sprintf("%s %s: %d in (%s), %d out in %d chunks",
			r.Status, r.FinishReason, *r.PromptTokens, cached, r.OutputTokens, len(r.Chunks))
	})
	slices.Sort(counts)
	return counts
}

func TestEveryRouteMeasuresTheSameWork(t *testing.T) {
	t.Parallel()
	trace := testkit.Write(t, "trace.jsonl", `{"timestamp":0,"input_length":600,"output_length":3,"hash_ids":[1,2]}
		{"timestamp":300,"input_length":700,"output_length":5,"hash_ids":[1,3]}`)
	for _, work := range []string{
		short + "--concurrency 1 --turns 3 --requests 3 --control",
		"--sessions 2 --wave --concurrency 2 --repeats 1 --input-tokens 600 --output-tokens 4 --settle 0s",
		"--trace " + trace,
	} {
		on := func(api string) testkit.Result {
			return measure(t, serve(t, damaged(0), nil).URL+"/v1/"+api, work).Exits(0)
		}
		want := countsOf(on("chat/completions"))
		for _, api := range newerRoutes {
			equal(t, api+" with "+work, countsOf(on(api)), want...)
		}
	}
}

func TestVerifyCacheOnTheNewerRoutes(t *testing.T) {
	t.Parallel()
	for api, method := range map[string]rundir.Method{"responses": rundir.ByLogprobs, "messages": rundir.ByText} {
		for share, code := range []int{0, 4} {
			if share > 0 && method == rundir.ByText {
				continue // Text shows damage only if it changes a likeliest token, which is a matter of chance.
			}
			server := serve(t, damaged(float64(share)), nil)
			in := measure(t, server.URL, verifySessions+"--api "+api).Exits(code).Levels()[0].Integrity
			if in.Method != method || in.Checked != 4 || (in.Mismatched > 0) != (share > 0) {
				t.Errorf("%s with %d%% wrong: %+v", api, 100*share, in)
			}
		}
	}
}

func TestMessagesCarriesTheKeyAndShowsItNowhere(t *testing.T) {
	const key = "sk-ant-do-not-show"
	t.Setenv("ROUTE_KEY", key)
	s := serve(t, quick(), func(w http.ResponseWriter, r seen) bool {
		return r.n == 2 && reply(w, 529, `{"type":"error","error":{"message":"Overloaded for `+key+`"}}`)
	})
	const flags = short + "--api messages --api-key-env ROUTE_KEY --concurrency 1 --requests 2 --max-error-rate 50%"
	result := measure(t, s.URL, flags).Exits(0).Says("529", "Overloaded")
	sent := s.seen()[0]
	equal(t, "the headers", each([]string{"X-Api-Key", "Authorization", "Anthropic-Version"}, sent.Header.Get),
		key, "Bearer "+key, "2023-06-01")
	equal(t, "the fields", []string{sent.body.Get("@keys").Raw}, `["model","stream","max_tokens","messages"]`)
	shown := result.Stdout + result.Stderr
	testkit.Must(t, filepath.WalkDir(result.Dir, func(path string, entry os.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			shown += testkit.Read(t, path)
		}
		return err
	}))
	if strings.Contains(shown, key) {
		t.Error("the key was shown or saved")
	}
}

func TestWhatARouteRefusesIsNamed(t *testing.T) {
	t.Parallel()
	const flags = short + "--concurrency 1 --requests 1 --api "
	refusing := func(status int, isRefused func(r seen) bool) string {
		return serve(t, damaged(0), func(w http.ResponseWriter, r seen) bool {
			return isRefused(r) && reply(w, status, `{"error":"no"}`)
		}).URL
	}
	for _, api := range newerRoutes {
		url := refusing(http.StatusNotFound, func(r seen) bool { return r.URL.Path == "/v1/"+api })
		measure(t, url, flags+api).Exits(2).Says("404", "use --api chat")
	}
	url := refusing(http.StatusBadRequest, func(r seen) bool { return r.body.Get("store").Exists() })
	measure(t, url, flags+"responses").Exits(2).Says(`--extra-body '{"store": null}'`)
	measure(t, url, flags+`responses --extra-body {"store":null}`).Exits(0)

	url = refusing(http.StatusBadRequest, func(r seen) bool {
		limit := r.body.Get("max_output_tokens")
		return limit.Exists() && limit.Int() < 16
	})
	measure(t, url, flags+"responses").Exits(2).Says("raise --output-tokens to 16")
	measure(t, url, flags+`responses --extra-body {"input":"x"}`).Exits(2).Says(`"input" cannot be set`)
	measure(t, url, flags+"messages --usage off --max-completion-tokens").Exits(0).
		Says("always reports usage", "has only max_tokens")
}

// rewriting returns a server whose generated replies are changed after the simulator has written them.
func rewriting(t *testing.T, change func(stream string) string) *server {
	s := unstarted(t, damaged(0), nil)
	s.front = func(w http.ResponseWriter, r seen) bool {
		if !r.body.Get("stream").Bool() {
			return r.URL.Path == "/metrics" && reply(w, http.StatusNotFound, "")
		}
		written := httptest.NewRecorder()
		s.sim.ServeHTTP(written, r.Request)
		return reply(w, written.Code, change(written.Body.String()))
	}
	s.Start()
	return s
}

// withUsage replaces the counts at the end of a Messages stream.
func withUsage(counts func(prompt, cached int64) string) func(string) string {
	return func(stream string) string {
		old := gjson.Parse(regexp.MustCompile(`\{"cache_creation[^}]*\}`).FindString(stream))
		cached := old.Get("cache_read_input_tokens").Int()
		prompt := old.Get("input_tokens").Int() + old.Get("cache_creation_input_tokens").Int() + cached
		usage := fmt.Sprintf(`{%s,"output_tokens":%d}`, counts(prompt, cached), old.Get("output_tokens").Int())
		return strings.Replace(stream, old.Raw, usage, 1)
	}
}

func onlyHits(prompt, cached int64) string {
	if cached == 0 {
		return fmt.Sprintf(`"input_tokens":%d`, prompt)
	}
	return fmt.Sprintf(`"input_tokens":%d,"cache_read_input_tokens":%d`, prompt-cached, cached)
}

func TestCountsThatDepartFromTheReferenceAreCorrected(t *testing.T) {
	t.Parallel()
	const flags = short + "--api messages --concurrency 1 --turns 2 --requests 2"
	want := countsOf(measure(t, serve(t, damaged(0), nil).URL, flags).Exits(0))
	for name, counts := range map[string]func(prompt, cached int64) string{
		"hits inside the input": func(prompt, cached int64) string {
			return fmt.Sprintf(`"input_tokens":%d,"cache_read_input_tokens":%d`, prompt, cached)
		},
		"no count for a miss": onlyHits,
	} {
		equal(t, name, countsOf(measure(t, rewriting(t, withUsage(counts)).URL, flags)), want...)
	}
}

func TestEachClassKeepsItsRouteAndItsCorrections(t *testing.T) {
	t.Parallel()
	s := rewriting(t, func(stream string) string {
		if strings.Contains(stream, "message_start") {
			return withUsage(onlyHits)(stream)
		}
		return stream
	})
	file := testkit.Write(t, "mix.yaml",
		"classes: [{name: a}, {name: b, api: responses}, {name: c, api: messages, priority: 3}]")
	result := measure(t, s.URL, short+"--concurrency 1 --requests 6", file)
	const miss = "ok length: 300 in (0), 7 out in 7 chunks"
	equal(t, "the requests", countsOf(result), slices.Repeat([]string{miss}, 6)...)
	sent := each(s.seen(), func(r seen) string {
		return r.URL.Path + "|" + r.Header.Get("X-Vllm-Priority") + "|" + r.body.Get("priority").Raw
	})
	equal(t, "the priorities", slices.Compact(slices.Sorted(slices.Values(sent))),
		"/v1/chat/completions||", "/v1/messages|3|")
}

func TestAZeroFromAServerThatDoesNotCountIsNoCount(t *testing.T) {
	t.Parallel()
	for _, isOllama := range []bool{true, false} {
		cacheless := func(c *sim.Config) { c.GPUBytes = 0 }
		s := serve(t, damaged(0, cacheless), func(w http.ResponseWriter, r seen) bool {
			return isOllama && r.URL.Path == "/api/version" && reply(w, http.StatusOK, `{"version":"0.24.0"}`) ||
				r.URL.Path == "/version" && reply(w, http.StatusNotFound, "")
		})
		record := measure(t, s.URL, short+"--api responses --concurrency 1 --requests 1").Records(metrics.Measure)[0]
		if hasCount := record.CachedTokens != nil; hasCount == isOllama {
			t.Errorf("Ollama: %v, but the record has a count: %v", isOllama, hasCount)
		}
	}
}

func TestAnEarlyEndOnMessagesIsMarked(t *testing.T) {
	t.Parallel()
	shorter := strings.NewReplacer(`"output_tokens":7`, `"output_tokens":3`, `"max_tokens"`, `"end_turn"`)
	s := rewriting(t, shorter.Replace)
	result := measure(t, s.URL, short+"--api messages --concurrency 1 --requests 4").Says("route has no ignore_eos")
	warnings := result.Levels()[0].Warnings
	doubtsFigures := func(n analysis.Note) bool { return n.Code == analysis.ShortOutput && len(n.Touches) > 0 }
	if !slices.ContainsFunc(warnings, doubtsFigures) {
		t.Errorf("the warnings are %+v, want short_output with the figures that it touches", warnings)
	}
}

func TestDatasetsAreConvertedForTheRoute(t *testing.T) {
	t.Parallel()
	const (
		chatEntry = `{'messages':[{'role':'system','content':'S'},{'role':'user','name':'ann','content':[
			{'type':'text','text':'Q'},{'type':'input_audio','input_audio':{}}]}],'stop':'END','min_tokens':2,
			'reasoning_effort':'low','tools':[{'type':'function','function':{'name':'f'}}],'tool_choice':'required',
			'response_format':{'type':'json_schema','json_schema':{'name':'n','schema':{}}}}`
		responsesEntry = `{'url':'/v1/responses','body':{'instructions':'S','input':'Q','truncation':'auto',
			'reasoning':{'effort':'low','summary':'auto'},'tools':[{'type':'function','name':'f'}],
			'tool_choice':{'type':'function','name':'f'}}}`
		messagesEntry = `{'custom_id':'1','params':{'system':[{'type':'text','text':'S','cache_control':{}}],
			'messages':[{'role':'user','content':'Q'}],'thinking':{'type':'adaptive'},'stop_sequences':['END'],
			'tools':[{'name':'f','input_schema':{},'cache_control':{}}],'tool_choice':{'type':'tool','name':'f'}}}`
		noParameters = `{'type':'object','properties':{}}`
	)
	chatOnly := []string{"a message's name (needs --api chat)", "input_audio (needs --api chat)", "min_tokens (not on"}
	for _, tt := range []struct {
		api, entry, want string
		leftOut          []string
	}{
		{"responses", chatEntry, `{'input':[{'role':'system','content':'S'},
			{'role':'user','content':[{'type':'input_text','text':'Q'}]}],'stop':'END','reasoning':{'effort':'low'},
			'tools':[{'type':'function','name':'f','strict':false,'parameters':` + noParameters + `}],
			'tool_choice':'required','text':{'format':{'type':'json_schema','name':'n','schema':{}}}}`, chatOnly},
		{"messages", chatEntry, `{'system':'S','messages':[{'role':'user','content':[{'type':'text','text':'Q'}]}],
			'stop_sequences':['END'],'output_config':{'effort':'low','format':{'type':'json_schema','schema':{}}},
			'tools':[{'name':'f','input_schema':` + noParameters + `}],'tool_choice':{'type':'any'}}`, chatOnly},
		{"responses", responsesEntry, `{'input':[{'role':'system','content':'S'},{'role':'user','content':'Q'}],
			'truncation':'auto','reasoning':{'effort':'low','summary':'auto'},'tools':[{'type':'function','name':'f'}],
			'tool_choice':{'type':'function','name':'f'}}`, nil},
		{"messages", messagesEntry, `{'system':[{'type':'text','text':'S','cache_control':{}}],
			'messages':[{'role':'user','content':'Q'}],'thinking':{'type':'adaptive'},'stop_sequences':['END'],
			'tools':[{'name':'f','input_schema':{},'cache_control':{}}],
			'tool_choice':{'type':'tool','name':'f'}}`, nil},
	} {
		asJSON := strings.NewReplacer("'", `"`, "\n", "", "\t", "").Replace
		var body string
		var s *server
		s = serve(t, damaged(0), func(_ http.ResponseWriter, r seen) bool {
			if r.body.Get("tools").Exists() {
				s.change(func() { body = r.body.Raw })
			}
			return false
		})
		path := testkit.Write(t, "entry.jsonl", asJSON(tt.entry))
		const flags = "--verbatim --concurrency 1 --requests 1 --warmup 0 --output-tokens 7 --api "
		result := measure(t, s.URL, flags+tt.api, "--dataset", path).Exits(0).Says(tt.leftOut...)
		if tt.leftOut == nil && strings.Contains(result.Stderr, "left out") {
			t.Errorf("part of the route's own entry was left out: %s", result.Stderr)
		}
		var got, want map[string]any
		s.change(func() { testkit.Must(t, json.Unmarshal([]byte(body), &got)) })
		testkit.Must(t, json.Unmarshal([]byte(asJSON(tt.want)), &want))
		for _, own := range []string{"model", "stream", "store", "ignore_eos", "max_tokens", "max_output_tokens"} {
			delete(got, own)
		}
		if !reflect.DeepEqual(got, want) {
			t.Errorf("%s:\n got %v\nwant %v", tt.api, got, want)
		}
	}
}
