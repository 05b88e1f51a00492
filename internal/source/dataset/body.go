package dataset

import (
	"encoding/json"
	"maps"
	"math"
	"strconv"

	"github.com/tidwall/gjson"

	"loadgen/internal/scenario"
	"loadgen/pkg/workload"
)

// These are the fields of a request that bear on its lengths.
const (
	ignoreEOSField = "ignore_eos"
	minTokensField = "min_tokens"
	truncateField  = "truncate_prompt_tokens"
)

// bodyFor returns the entry's fields as they suit the settings, and the output lengths that its turns ask for.
func (e *entry) bodyFor(target *scenario.Target, turns []workload.Turn) map[string]json.RawMessage {
	body := maps.Clone(e.body)
	if e.defiesIgnoreEOS(target) {
		delete(body, ignoreEOSField)
	}
	for _, t := range turns {
		// Servers refuse a least length above the most.
		if gjson.ParseBytes(body[minTokensField]).Int() > int64(t.OutputTokens) {
			body[minTokensField] = json.RawMessage(strconv.Itoa(t.OutputTokens))
		}
	}
	return body
}

func (e *entry) defiesIgnoreEOS(target *scenario.Target) bool {
	own := e.body[ignoreEOSField]
	return own != nil && gjson.ParseBytes(own).Bool() != target.IgnoreEOS
}

// promptLimit returns the length that the server is asked to cut the entry's prompts to. It is
// math.MaxInt if there is none, and 0 if the server is to cut them to whatever fits.
func (e *entry) promptLimit(target *scenario.Target) int {
	limit, isOverridden := target.ExtraBody[truncateField]
	if !isOverridden {
		limit = e.body[truncateField]
	}
	if tokens := gjson.ParseBytes(limit).Int(); tokens != 0 {
		return max(int(tokens), 0)
	}
	return math.MaxInt
}

// truncated makes a job expect no more of its prompts than the server is asked to keep.
func truncated(job workload.Job, limit int) workload.Job {
	if limit == math.MaxInt {
		return job
	}
	return func(reply string) workload.Step {
		step := job(reply)
		step.PromptTokens = min(step.PromptTokens, limit)
		step.LeastPromptTokens = min(step.LeastPromptTokens, limit)
		return step
	}
}

// Overridden returns the entries' fields that --extra-body and --temperature replace, and
// counts the other entries whose own ignore_eos gives way to --ignore-eos.
func (d *Dataset) Overridden(target *scenario.Target) (names Names, ownIgnoreEOS int) {
	names = Names{}
	for _, e := range d.entries {
		for name := range e.body {
			_, inExtraBody := target.ExtraBody[name]
			switch {
			case inExtraBody, name == "temperature" && target.Temperature != nil:
				names.add(name)
			case name == ignoreEOSField && e.defiesIgnoreEOS(target):
				ownIgnoreEOS++
			}
		}
	}
	return names, ownIgnoreEOS
}
