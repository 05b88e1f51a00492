package main

import (
	"net/http"
	"strings"
	"testing"

	"loadgen/internal/testkit"
)

// datasetFlags send three requests of a dataset.
func datasetFlags(t *testing.T, content string) string {
	return "--concurrency 1 --requests 3 --warmup 0 --dataset " + testkit.Write(t, "data", content) + " "
}

func TestACleanDatasetGivesNoWarning(t *testing.T) {
	s := serve(t, quick(), nil)
	flags := datasetFlags(t, "\n"+`{"question_id":1,"category":"x","turns":["a","b"],"max_tokens":7}`+"\n\n")
	result := measure(t, s.URL, flags+"--output-tokens 7").Exits(0).
		Says("not sent: category, question_id", "--turns 1 leaves 1 later turn unsent")
	if warnings := result.Summary().Warnings; len(warnings) > 0 {
		t.Errorf("got the warnings %v, want none", warnings)
	}
}

func TestWhatADatasetDefeatsIsNamed(t *testing.T) {
	s := serve(t, quick(), nil)
	flags := datasetFlags(t, strings.Repeat(`{"prompt":"a","max_tokens":7,"colour":"red","temperature":1}`, 2))
	measure(t, s.URL, flags+"--output-tokens 9 --turns 2 --temperature 0").Exits(0).Says(
		"left out of the requests: colour",
		"2 of 2 requests ask for the file's own output length (7), not for the 9",
		"--turns is 2, but no entry has more than 1 turn",
		"replace the entries' own temperature")
	equal(t, "requests for 7 tokens", []int{len(s.seen())}, 3)
}

func TestAnEntrysModelIsSentIfTheServerListsIt(t *testing.T) {
	model := quick().Model
	flags := datasetFlags(t, `{"prompt":"a","model":"lora"} {"prompt":"b","model":"gpt-4o"} {"prompt":"c"}`) +
		"--output-tokens 7 --max-error-rate 50% "
	for more, want := range map[string]struct{ first, warning string }{
		"":                 {"lora", "the model gpt-4o are sent to " + model + ", because the server does not list"},
		"--model " + model: {model, "the model gpt-4o, lora are sent to " + model + ", because --model says so"},
	} {
		s := serve(t, quick(), func(w http.ResponseWriter, r seen) bool {
			list := `{"data":[{"id":"` + model + `"},{"id":"lora","parent":"` + model + `"}]}`
			return r.URL.Path == "/v1/models" && reply(w, http.StatusOK, list)
		})
		measure(t, s.URL, flags+more).Exits(0).Says(want.warning)
		models := each(s.seen(), func(r seen) string { return r.body.Get("model").Str })
		equal(t, "models", models, want.first, model, model)
	}
}

func TestOverlongEntriesAreNoticedBeforeTheLoad(t *testing.T) {
	s := serve(t, quick(), nil)
	flags := datasetFlags(t, "input_tokens,output_tokens\n50,7\n900,7\n") + "--context-limit 500 "
	measure(t, s.URL, flags+"--dry-run").Exits(0).Shows("generated, in tokens: mean 475", "2 from the file (7)")
	measure(t, s.URL, flags).Exits(2).Says("1 of 2 entries cannot fit the context of 500 (the first, at line 3")
	measure(t, s.URL, flags+"--overlong skip").Exits(0).Says("they are skipped")
	equal(t, "requests", []int{len(s.seen())}, 3)
}
