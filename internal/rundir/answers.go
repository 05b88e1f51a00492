package rundir

import (
	"encoding/json"
	"errors"
	"io/fs"
	"slices"
	"strings"
	"time"

	"loadgen/internal/support/exit"
	"loadgen/internal/support/textfile"
	"loadgen/pkg/metrics"
)

// A Method is what --verify-cache compares.
type Method string

// The methods, from the strongest down.
const (
	ByLogprobs Method = "logprobs"
	ByText     Method = "text"
	// NoMethod is for a server that gives neither log-probabilities nor greedy text.
	NoMethod Method = "none"
)

// A Verification is how a target's answers are asked for.
type Verification struct {
	Method Method `json:"method"`
	// Candidates is how many log-probabilities are asked for at each token.
	Candidates int `json:"candidates,omitempty"`
}

// A NoiseTest is what some short prompts gave when they were computed more than once, just
// before a target was populated. The prompts are the same in every run, and known by their index.
type NoiseTest struct {
	// Alone holds their answers when sent one at a time, as sessions are populated. Batched
	// holds those when Batch of them were in flight, sent to the URLs that sessions are read from.
	Alone   []Trial `json:"alone"`
	Batched []Trial `json:"batched"`
	Batch   int     `json:"batch"`
	// Cost is the median of what asking for log-probabilities added to a TTFT, or nil if that is not known.
	Cost *time.Duration `json:"ttft_cost_ns,omitempty"`
	// Template is the most tokens that can be cached of a prompt that is computed cold.
	Template int `json:"template_tokens"`
	// NewSessions is set if no other run or invocation can have sent the target's sessions.
	NewSessions bool `json:"new_sessions,omitempty"`
	// Earlier holds the cold answers that were saved beside the target's named set.
	Earlier []ColdAnswers `json:"earlier,omitempty"`
}

// A Trial is one answer to a NoiseTest's prompt.
type Trial struct {
	Index int `json:"index"`
	*metrics.Answer
}

// IsCold reports whether a request has an answer that was computed without a cache. If the
// server does not say, it takes a session that is populated for the first time.
func (n *NoiseTest) IsCold(r *metrics.Record, isFirst bool) bool {
	switch {
	case r.Answer == nil || r.Answer.Broken:
		return false
	case r.CachedTokens != nil:
		return *r.CachedTokens <= n.Template
	}
	return isFirst && n.NewSessions && r.Phase == metrics.Populate
}

// ColdAnswers are what one start of a server gave for some sessions, and for the prompts of its NoiseTest.
type ColdAnswers struct {
	Alone    []Trial           `json:"alone"`
	Sessions []*metrics.Answer `json:"sessions"`
}

// maxAnswersBytes has room for some 300,000 sessions.
const maxAnswersBytes = 256 << 20

func answersPath(set string) string { return strings.TrimSuffix(SetPath(set), ".json") + ".answers" }

// ReadAnswers returns the cold answers that are saved beside a named set, which may be none.
func ReadAnswers(set string) (all []ColdAnswers, err error) {
	data, err := textfile.Read(answersPath(set), maxAnswersBytes)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err == nil {
		err = json.Unmarshal(data, &all)
	}
	hasGap := func(saved ColdAnswers) bool { return slices.Contains(saved.Sessions, nil) }
	if err == nil && slices.ContainsFunc(all, hasGap) {
		err = errors.New("an answer is null")
	}
	if err != nil {
		return nil, exit.Errorf(exit.BadInput,
			"--verify-cache: %s does not hold a set's cold answers (%w); remove it", answersPath(set), err)
	}
	return all, nil
}

// SaveAnswers adds cold answers to those beside a named set. They replace earlier ones to the same prompts.
func SaveAnswers(set string, added ColdAnswers) error {
	all, err := ReadAnswers(set)
	if err != nil {
		return err
	}
	replaced := map[string]bool{}
	for _, answer := range added.Sessions {
		replaced[answer.Prompt] = true
	}
	var kept []ColdAnswers
	for _, saved := range all {
		saved.Sessions = slices.DeleteFunc(saved.Sessions, func(a *metrics.Answer) bool { return replaced[a.Prompt] })
		if len(saved.Sessions) > 0 {
			kept = append(kept, saved)
		}
	}
	return WriteJSON(answersPath(set), append(kept, added))
}
