package run

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"loadgen/internal/analysis"
	"loadgen/internal/rundir"
	"loadgen/internal/support/console"
	"loadgen/internal/testkit"
	"loadgen/pkg/metrics"
	"loadgen/pkg/stream"
)

// wekaTask returns a conversation whose context grows by a block a turn, with a pause of so many seconds.
func wekaTask(id string, turns int, pause float64) string {
	var requests []string
	ids := "1"
	for turn := range turns {
		ids += fmt.Sprint(",", turn+2)
		requests = append(requests, fmt.Sprintf(`{"type":"s","t":%g,"api_time":0.1,"in":%d,"out":2,"hash_ids":[%s]}`,
			float64(turn)*(pause+0.1), 64*(turn+2)+5, ids))
	}
	return fmt.Sprintf(`{"id":%q,"block_size":64,"hash_id_scope":"local","requests":[%s]}`+"\n",
		id, strings.Join(requests, ","))
}

// withAgents runs a test in a folder that has the folder "traces", of a short task and a long one.
func withAgents(t *testing.T, test func(t *testing.T, p *tap)) {
	t.Chdir(t.TempDir())
	testkit.Must(t, os.Mkdir("traces", 0o777))
	put(t, "traces/a.json", wekaTask("a", 4, 2))
	put(t, "traces/b.json", wekaTask("b", 16, 2))
	inVirtualTime(t, func(t *testing.T, f *fake) {
		f.countsWords = true
		test(t, &tap{fake: f})
	})
}

// recordsIn returns a saved run and its records, in the order in which they were sent.
func recordsIn(t *testing.T, dir string) (run *analysis.Run, records []*metrics.Record) {
	run, err := analysis.Load(dir, analysis.Options{})
	testkit.Must(t, err)
	testkit.Must(t, run.Records(func(_ *analysis.Level, _ *analysis.Cell, r *metrics.Record) {
		records = append(records, r)
	}))
	slices.SortStableFunc(records, func(a, b *metrics.Record) int { return cmp.Compare(a.Sent, b.Sent) })
	return run, records
}

func sendTimes(records []*metrics.Record) string {
	var times []time.Duration
	for _, r := range records {
		times = append(times, (r.Sent - records[0].Sent).Round(time.Millisecond))
	}
	return fmt.Sprint(times)
}

func TestAgentsPauseAsRecordedOrAsAsked(t *testing.T) {
	const (
		row       = `{"session_id":%q,"input_length":50,"output_length":2,%s}` + "\n"
		scheduled = `"timestamp":%d`
	)
	at := func(session string, ms int) string { return fmt.Sprintf(row, session, fmt.Sprintf(scheduled, ms)) }
	sessions := at("a", 0) + at("a", 50) + at("b", 1000) + at("a", 3000) + at("a", 3500) +
		fmt.Sprintf(row, "b", `"delay":700`)
	for flags, want := range map[string]string{
		"traces/a.json":                                   "[0s 2.1s 4.2s 6.3s]",
		"traces/a.json --speed 4":                         "[0s 600ms 1.2s 1.8s]",
		"traces/a.json --max-think 0s":                    "[0s 100ms 200ms 300ms]",
		"traces/a.json --duration 3s":                     "[0s 2.1s]",
		"traces --requests 4":                             "[0s 0s 2.1s 2.1s]",
		"sessions.jsonl --trace-unit ms":                  "[0s 100ms 1s 1.8s 3s 3.5s]",
		"sessions.jsonl --trace-unit ms --max-think 0.5s": "[0s 100ms 700ms 1s 1.2s 1.6s]",
	} {
		withAgents(t, func(t *testing.T, p *tap) {
			put(t, "sessions.jsonl", sessions)
			p.send("--out run --trace " + flags)
			if _, records := recordsIn(t, "run"); sendTimes(records) != want {
				t.Errorf("%s: sent at %s, want %s", flags, sendTimes(records), want)
			}
		})
	}
}

func TestNoReplayOfATaskBeginsAsAnotherDid(t *testing.T) {
	const flags = "--trace traces --session-header X-Session-ID --concurrency 2,5 --repeats 2 --rounds 2 "
	withAgents(t, func(t *testing.T, p *tap) {
		killed := filepath.Join(t.TempDir(), "killed")
		p.on = func(entry string) error {
			if entry == "load default" && len(p.seen) > 0 {
				p.on = nil
				return os.CopyFS(killed, os.DirFS("first"))
			}
			return nil
		}
		p.send(flags + "--out first")
		p.send("--resume " + killed)
		p.send(flags+"--duration 20s --out second --shard 0/2", flags+"--duration 20s --out second --shard 1/2")
		p.send("--trace traces --session-header X-Session-ID --out third --matrix max_think=0s,1s")
		idOf := map[string]string{}
		for _, req := range p.seen {
			opening, id := req.Messages[0].Content[0], req.Header.Get("X-Session-ID")
			if earlier := cmp.Or(idOf[opening], id); earlier != id {
				t.Fatalf("two tasks begin with %q", opening)
			}
			idOf[opening] = id
		}
		if len(idOf) < 50 || len(idOf) > len(p.seen)/3 {
			t.Errorf("%d requests had %d beginnings", len(p.seen), len(idOf))
		}
	})
}

func TestALevelOfAgentsIsSteadyFromItsStart(t *testing.T) {
	meanPrompt := func(dir string) float64 {
		_, records := recordsIn(t, dir)
		var tokens, requests float64
		for _, r := range records {
			if r.Phase == metrics.Measure {
				tokens += float64(r.AskedPromptTokens)
				requests++
			}
		}
		return tokens / requests
	}
	withAgents(t, func(t *testing.T, p *tap) {
		p.send("--trace traces --concurrency 32 --duration 8s --warmup 0 --out brief")
		p.send("--trace traces --concurrency 4 --duration 10m --out long")
		// Agents that all began at their first turns would have a mean of 230.
		if brief, long := meanPrompt("brief"), meanPrompt("long"); brief < 0.9*long || brief > 1.1*long {
			t.Errorf("prompts have %.0f tokens at first, and %.0f in the long run", brief, long)
		}
	})
}

func TestASearchFindsHowManyAgentsAServerCarries(t *testing.T) {
	withAgents(t, func(t *testing.T, p *tap) {
		p.latency = func(inFlight int) time.Duration { return time.Duration(inFlight) * 100 * time.Millisecond }
		p.send("--trace traces --max-think 0s --output-tokens 1 --search concurrency --slo ttft=650ms --out run")
		run, _ := recordsIn(t, "run")
		if search := run.Targets[0].Search; search.Best == nil || *search.Best != 6 || !search.Confirmed {
			t.Errorf("want 6 agents: %s", search.Message)
		}
	})
}

func TestAnUnsoundLevelOfAgentsIsMarked(t *testing.T) {
	withAgents(t, func(t *testing.T, p *tap) {
		for i, tt := range []struct {
			flags string
			want  analysis.Code
		}{
			{"--concurrency 8 --requests 12", analysis.ShortWindow},
			{"--concurrency 8 --requests 32 --warmup 0 --max-think 0s", analysis.ShortWarmup},
		} {
			out := fmt.Sprint("run", i)
			p.send("--trace traces --out " + out + " " + tt.flags)
			run, _ := recordsIn(t, out)
			if level := run.Levels[0]; !level.Warned(tt.want) || len(level.Warnings[0].Touches) == 0 {
				t.Errorf("%s: got %v, want %s", tt.flags, level.Warnings, tt.want)
			}
		}
		p.seen = nil
		p.status = stream.Timeout
		p.latency = func(int) time.Duration {
			if len(p.seen) > 1 {
				p.status = ""
			}
			return 100 * time.Millisecond
		}
		p.send("--trace traces/b.json --concurrency 1 --out cold")
		run, _ := recordsIn(t, "cold")
		if level := run.Levels[0]; !level.Warned(analysis.ColdAgents) || level.Doubt(analysis.CacheHits) == "" {
			t.Errorf("after a failed primer: %v", level.Warnings)
		}
	})
}

func TestLiteralTextAndLiveRepliesAreSent(t *testing.T) {
	withAgents(t, func(t *testing.T, p *tap) {
		put(t, "literal.jsonl", `{"session_id":"a","text_input":"first","output_length":3,"extra":{"top_k":5}}
{"session_id":"a","text_input":"second","delay":1000}
{"session_id":"b","delay":5000,"messages":[{"content":[{"type":"text","text":"part"}],"role":"user"}]}
{"session_id":"b","delay":9000,"messages":[{"role":"system","content":"rules"},{"role":"user","content":"go"}]}
`)
		p.send("--trace literal.jsonl --out run")
		isText := func(req stream.Request) bool { return req.Messages[0].JSON == nil }
		tag := strings.TrimSpace(p.seen[slices.IndexFunc(p.seen, isText)].Messages[0].Content[0])
		var got []string
		for _, req := range p.seen {
			line := fmt.Sprint(req.MaxTokens, strings.Contains(string(req.Extra), "top_k"))
			for _, m := range req.Messages {
				text := strings.Join(m.Content, "") + string(m.JSON)
				if m.Role == "assistant" {
					text = "REPLY"
				}
				line += " " + strings.ReplaceAll(text, tag, "TAG")
			}
			got = append(got, line)
		}
		want := []string{
			"3 true TAG\nfirst",
			"128 false TAG\nfirst REPLY second",
			`128 false {"content":[{"type":"text","text":"TAG\n"},{"type":"text","text":"part"}],"role":"user"}`,
			`128 false {"role":"system","content":"TAG\nrules"} {"role":"user","content":"go"}`,
		}
		slices.Sort(got)
		slices.Sort(want)
		if !slices.Equal(got, want) {
			t.Errorf("got %q\nwant %q", got, want)
		}
		_, err := p.setUp("--trace literal.jsonl --api completions")
		wantBadInput(t, err, "messages", "--api completions")
		_, err = p.setUp("--trace literal.jsonl --api responses")
		wantBadInput(t, err, "fields of the chat route", "--api responses")
	})
}

func TestWhatDoesNotSuitAgentsIsNamed(t *testing.T) {
	withAgents(t, func(t *testing.T, p *tap) {
		for flags, phrase := range map[string]string{
			"builtin:trace.jsonl --concurrency 2":                    "--concurrency and --trace cannot be combined",
			"builtin:trace.jsonl --search concurrency --slo ttft=1s": "--search and --trace cannot be combined",
			"traces --search rate --slo ttft=1s":                     "--search and --trace cannot be combined",
			"traces --concurrency 2 --max-concurrency 1":             "--max-concurrency would hold back",
			"traces --concurrency 2 --wave":                          "--wave and --trace",
			"traces --concurrency 2 --turns 2":                       "--trace and --turns",
			"traces --concurrency 2 --verify-cache":                  "--verify-cache",
			"traces --concurrency 2 --search sessions --slo ttft=1s": "--trace",
			"traces --output-tokens uniform(1,9)":                    "not a distribution",
			"traces --trace-window 1h-":                              "no request is in the window",
		} {
			_, err := p.setUp("--trace " + flags)
			wantBadInput(t, err, phrase)
		}
		p.context = 500
		setup, err := p.setUp("--trace traces --out refused")
		testkit.Must(t, err)
		_, err = setup.Run(t.Context(), io.Discard)
		wantBadInput(t, err, "b.json", "context of 500", "--overlong")

		p.send("--trace traces --overlong skip --out skipped")
		run, records := recordsIn(t, "skipped")
		if len(records) != 10 || len(run.Warnings) != 1 ||
			!strings.Contains(run.Warnings[0].Message, "10 requests above") {
			t.Errorf("%d requests were sent, with the warnings %v", len(records), run.Warnings)
		}
	})
}

func TestOnlyAFlatTraceAndAConcurrencyReplaceEachOther(t *testing.T) {
	withAgents(t, func(t *testing.T, p *tap) {
		for _, tt := range [][3]string{
			{"trace: traces", "--concurrency 3", "agents 3"},
			{"concurrency: 3", "--trace traces", "agents 3"},
			{"concurrency: 3\ntargets: [{name: a, trace: traces}, {name: b}]", "", "agents 3"},
			{"trace: builtin:trace.jsonl", "--concurrency 3", "concurrency 3"},
			{"concurrency: 3", "--trace builtin:trace.jsonl", "speed 1x"},
			{"concurrency: 3\ntargets: [{name: a, trace: 'builtin:trace.jsonl'}, {name: b}]", "", "speed 1x"},
		} {
			in := testkit.Input(t, tt[0], strings.Fields(tt[1])...)
			setup, err := newSetup(in, console.New(io.Discard), p.world())
			testkit.Must(t, err)
			saved, err := setup.manifest.Scenario.Open()
			testkit.Must(t, err)
			first := setup.plan.Targets[0]
			isSaved := saved.Targets[0].Trace == first.Settings.Trace &&
				slices.Equal(saved.Targets[0].Concurrency, first.Settings.Concurrency)
			if got := first.Points[0].Level.String(); got != tt[2] || !isSaved {
				t.Errorf("%q with %q gives %s, want %s; saved alike: %v", tt[0], tt[1], got, tt[2], isSaved)
			}
		}
	})
}

func TestAFolderIsKnownByItsContent(t *testing.T) {
	withAgents(t, func(t *testing.T, p *tap) {
		first := p.measured("first", "--trace traces")
		testkit.Must(t, os.Rename("traces", "moved"))
		if got := differences(first, p.measured("second", "--trace moved")); got != "[]" {
			t.Errorf("a moved folder differs in %s", got)
		}
		put(t, "moved/c.json", wekaTask("c", 2, 1))
		testkit.Contains(t, differences(first, p.measured("third", "--trace moved")), "trace")
		_, err := p.setUp("--resume second")
		wantBadInput(t, err, "has changed since the run began")
	})
}

func TestARunOfTheFirstReleaseKeepsItsSessionsUnrelated(t *testing.T) {
	withAgents(t, func(t *testing.T, p *tap) {
		const row = `{"session_id":"a","timestamp":%d,"input_length":50,"output_length":2}` + "\n"
		put(t, "sessions.jsonl", fmt.Sprintf(row+row, 0, 1000))
		killed := p.killAt("load default")
		p.send("--trace sessions.jsonl --out " + p.dir)
		manifest, err := rundir.ReadManifest(killed)
		testkit.Must(t, err)
		manifest.Resolved = nil
		data, err := json.Marshal(manifest)
		testkit.Must(t, err)
		put(t, filepath.Join(killed, "run.json"), string(data))
		p.on = nil
		p.send("--resume " + killed)
		var messages []int
		for _, req := range p.seen {
			messages = append(messages, len(req.Messages))
		}
		if want := []int{1, 3, 1, 1}; !slices.Equal(messages, want) {
			t.Errorf("the requests had %v messages, want %v", messages, want)
		}
	})
}

func TestAFewTasksOfOneSizeGiveNoTaskRate(t *testing.T) {
	withAgents(t, func(t *testing.T, p *tap) {
		// Both agents are in the long task, as if the trace had no short ones.
		put(t, "traces/b.json", wekaTask("b", 400, 2))
		p.send("--trace traces --concurrency 2 --requests 10 --seed 1 --out run")
		run, _ := recordsIn(t, "run")
		if tasks := run.Levels[0].Tasks; tasks.Joined != 2 || tasks.Begun != 0 || tasks.PerSecond != nil {
			t.Errorf("got %+v, want two joined tasks and no rate", tasks)
		}
	})
}
