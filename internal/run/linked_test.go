package run

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"

	"loadgen/internal/analysis"
	"loadgen/internal/support/console"
	"loadgen/internal/testkit"
)

// sessionRows returns a session of three rows that a flat trace can read as well, each with the given members.
func sessionRows(members string) (rows string) {
	for turn := range 3 {
		rows += fmt.Sprintf(`{"session_id":"a","timestamp":%d,"input_length":200,"output_length":2%s}`+"\n",
			turn*1000, members)
	}
	return rows
}

func TestLinkedRowsThatMakeNoAgentsAreSentFlat(t *testing.T) {
	const chat = `{"chat_id":%d,"parent_chat_id":%d,"timestamp":%d,"input_length":200,"output_length":2}` + "\n"
	circle := fmt.Sprintf(chat+chat+chat, 1, 3, 0, 2, 1, 1, 3, 2, 2)
	for _, tt := range []struct {
		rows    string
		context int
		why     string
	}{
		{sessionRows(`,"delay":-1`), 5000, "rows.jsonl:1: the delay is negative"},
		{sessionRows(`,"extra":"note"`), 5000, "rows.jsonl:1: extra must be an object"},
		{circle, 5000, "leads into a circle"},
		{sessionRows(""), 500, "rows.jsonl:3: 604 input and 2 output tokens exceed the model's context of 500"},
	} {
		withAgents(t, func(t *testing.T, p *tap) {
			put(t, "rows.jsonl", tt.rows)
			p.context = tt.context
			killed := p.killAt("load default")
			p.send("--trace rows.jsonl --out " + p.dir)
			p.on = nil
			p.send("--resume " + killed)
			for _, dir := range []string{p.dir, killed} {
				run, records := recordsIn(t, dir)
				saysWhy := func(n analysis.Note) bool { return strings.Contains(n.Message, tt.why) }
				isFlat := len(records) == 3 && records[2].AskedPromptTokens == 200
				if !isFlat || !slices.ContainsFunc(run.Warnings, saysWhy) {
					t.Errorf("%s: %d requests were sent, with the warnings %v", tt.why, len(records), run.Warnings)
				}
			}
			for i, flag := range []string{"--concurrency 2", "--max-think 1s"} {
				setup, err := p.setUp(fmt.Sprintf("--trace rows.jsonl --out refused%d %s", i, flag))
				if err == nil {
					_, err = setup.Run(t.Context(), io.Discard)
				}
				wantBadInput(t, err, tt.why)
			}
		})
	}
}

func TestLinkedRowsReplaceAConcurrencyUnlessAgentsAreAskedFor(t *testing.T) {
	withAgents(t, func(t *testing.T, p *tap) {
		put(t, "sound.jsonl", sessionRows(""))
		put(t, "odd.jsonl", sessionRows(`,"delay":-1`))
		for flags, want := range map[string]string{
			"--trace sound.jsonl":                     "speed 1x",
			"--trace sound.jsonl --max-think 1s":      "agents 3",
			"--trace sound.jsonl --concurrency 2":     "agents 2",
			"--trace sound.jsonl --max-concurrency 2": "speed 1x",
			"--trace odd.jsonl":                       "speed 1x",
		} {
			in := testkit.Input(t, "concurrency: 3", strings.Fields(flags)...)
			setup, err := newSetup(in, console.New(io.Discard), p.world())
			testkit.Must(t, err)
			if got := setup.plan.Targets[0].Points[0].Level.String(); got != want {
				t.Errorf("%s gives %s, want %s", flags, got, want)
			}
		}
	})
}

func TestAScenariosConcurrencyDoesNotStopSessionsThatOutgrowTheContext(t *testing.T) {
	withAgents(t, func(t *testing.T, p *tap) {
		put(t, "rows.jsonl", sessionRows(""))
		p.context = 500
		_, err := p.start(t.Context(), testkit.Input(t, "concurrency: 3", "--trace", "rows.jsonl", "--out", p.dir))
		testkit.Must(t, err)
		run, records := recordsIn(t, p.dir)
		if len(records) != 3 || !slices.Contains(testkit.Codes(run.Warnings), analysis.IgnoredInput) {
			t.Errorf("got %d requests with the warnings %v, want all 3 rows and a warning", len(records), run.Warnings)
		}
	})
}

func TestAConcurrencyOverAScenariosTraceSkipsTurnsThatOutgrowTheContext(t *testing.T) {
	withAgents(t, func(t *testing.T, p *tap) {
		put(t, "rows.jsonl", sessionRows(""))
		p.context = 500
		start := func(flags string) error {
			_, err := p.start(t.Context(), testkit.Input(t, "trace: rows.jsonl", strings.Fields(flags)...))
			return err
		}
		testkit.Must(t, start("--concurrency 2 --requests 4 --out "+p.dir))
		run, records := recordsIn(t, p.dir)
		if len(records) == 0 || !slices.Contains(testkit.Codes(run.Warnings), analysis.IgnoredInput) {
			t.Errorf("got %d requests with the warnings %v, want some and a warning", len(records), run.Warnings)
		}
		wantBadInput(t, start("--concurrency 2 --overlong refuse --out refused"), "exceed the model's context")
	})
}

func TestAgentsAreOtherWorkThanTheirRowsSentFlat(t *testing.T) {
	withAgents(t, func(t *testing.T, p *tap) {
		put(t, "rows.jsonl", sessionRows(""))
		work := func(out string, context int) analysis.Work {
			p.context = context
			p.send("--trace rows.jsonl --out " + out)
			run, _ := recordsIn(t, out)
			return run.Levels[0].Work()
		}
		flat, linked := work("flat", 500), work("linked", 5000)
		if got, want := fmt.Sprint(linked.Unlike(flat)), "[requests of agents 3.00 against 0]"; got != want {
			t.Errorf("got %s, want %s", got, want)
		}
		if got := linked.Unlike(work("again", 9000)); got != nil {
			t.Errorf("two replays as agents differ in %v", got)
		}
	})
}
