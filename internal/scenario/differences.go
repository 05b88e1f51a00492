package scenario

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"loadgen/internal/support/units"
)

// A Difference is a setting on which two targets disagree.
type Difference struct {
	Key       string `json:"key"`
	Base      string `json:"base"`
	Candidate string `json:"candidate"`
	// Workload is set if the setting changes what is sent or how it is scored.
	Workload bool `json:"workload"`
}

// Differences lists the settings, addresses and labels aside, in which two
// targets differ.
func Differences(base, candidate *Target) (all []Difference) {
	for _, k := range allKeys {
		// Models are compared as the servers resolved them.
		if k.is(incidental|unsaved) || k.name == "gate" || k.name == "baseline" || k.name == "model" {
			continue
		}
		if a, b := base.shown(k), candidate.shown(k); base.meaning(k, a) != candidate.meaning(k, b) {
			all = append(all, Difference{Key: k.name, Base: base.spell(k, a), Candidate: candidate.spell(k, b), Workload: !k.is(setup)})
		}
	}
	return all
}

// shown returns a key's text without secrets. A file is known by its name, since
// nightly jobs run in changing folders.
func (t *Target) shown(k key) string {
	var texts []string
	for _, text := range t.values[k.name].texts {
		if k.is(path) {
			text = text[strings.LastIndexByte(text, '/')+1:]
		}
		texts = append(texts, conceal(k.name, text, func(string) {}))
	}
	return strings.Join(texts, "\n")
}

// spell writes out the keys whose defaults depend on others, and their ranges.
// For any other key it returns text.
func (t *Target) spell(k key, text string) string {
	list := func(text string) string { return strings.ReplaceAll(strings.Trim(text, "[]"), " ", ",") }
	switch k.name {
	case "input_tokens":
		return list(fmt.Sprint(t.Input))
	case "output_tokens":
		return list(fmt.Sprint(t.Output))
	case "concurrency":
		return list(fmt.Sprint(t.Concurrency))
	case "rate":
		return list(fmt.Sprint(t.Rates))
	case "slo":
		return t.SLO.String()
	case "var":
		return strings.Join(slices.Sorted(strings.SplitSeq(text, "\n")), "\n")
	case "api":
		return string(t.API)
	}
	return text
}

// meaning is the same for two spellings of one value, such as 1k and 1024, or
// 60s and 1m.
func (t *Target) meaning(k key, text string) string {
	var parsed any
	var err error
	switch k.arg {
	case "":
		parsed, err = boolean(text)
	case "N":
		parsed, err = units.Count(text)
	case "D":
		parsed, err = units.Duration(text)
	case "N|D":
		parsed, err = parseLimit(text)
	case "X", "T", "S", "SHAPE":
		parsed, err = units.Number(strings.TrimSuffix(text, "x"))
	case "SHARE":
		parsed, err = units.Share(text)
	case "SIZE":
		parsed, err = units.Bytes(text)
	case "JSON":
		if err = json.Unmarshal([]byte(text), &parsed); err == nil {
			parsed, err = json.Marshal(parsed) // with its members sorted
		}
	default:
		return t.spell(k, text)
	}
	if err != nil {
		return text
	}
	return fmt.Sprint(parsed)
}
