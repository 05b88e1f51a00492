package analysis

import (
	"time"

	"loadgen/internal/analysis/integrity"
	"loadgen/internal/rundir"
	"loadgen/pkg/metrics"
)

// references holds cold answers by the digests of their prompts.
type references map[string]integrity.Reference

// An answerLog is what --verify-cache has saved of one target.
type answerLog struct {
	// starts has an entry for each round and each resumption, in their order.
	starts []*testedStart
	// own holds the target's latest cold answers, which belong to the KV that it stored last.
	own references
	// run is shared by all targets.
	run *runAnswers
}

type runAnswers struct {
	latest references
	// sent holds the sessions that any target has been sent.
	sent map[sessionKey]bool
}

// A testedStart is one start of a target, from its noise test on.
type testedStart struct {
	at     time.Duration
	test   *rundir.NoiseTest
	origin integrity.Origin
	// earlier holds the answers that were saved beside a named set.
	earlier references
}

func (l *answerLog) addTest(at time.Duration, test *rundir.NoiseTest) {
	start := &testedStart{at: at, test: test, origin: integrity.Origin{Alone: test.Alone}, earlier: references{}}
	for _, saved := range test.Earlier {
		origin := &integrity.Origin{Alone: saved.Alone}
		for _, answer := range saved.Sessions {
			if answer != nil {
				start.earlier[answer.Prompt] = origin.Refer(answer)
			}
		}
	}
	l.starts = append(l.starts, start)
}

// startOf returns the start that a request belongs to, or nil if the target has had no noise test.
func (l *answerLog) startOf(r *metrics.Record) (found *testedStart) {
	for _, start := range l.starts {
		if found == nil || start.at <= r.Sent {
			found = start
		}
	}
	return found
}

// find returns the cold answer to a prompt, from the nearest source that has one.
func (l *answerLog) find(start *testedStart, prompt string) (integrity.Reference, bool) {
	for _, source := range []references{l.own, l.run.latest, start.earlier} {
		if cold, found := source[prompt]; found {
			return cold, true
		}
	}
	return integrity.Reference{}, false
}

// addAnswer keeps the answer of a request of any phase, if it was computed cold and its prompt may come again.
func (r *Reader) addAnswer(record *metrics.Record) {
	target := r.classOf(record.Cell)
	if target == nil || r.answers == nil {
		return
	}
	isFirst := false
	if record.Session != nil {
		session := sessionOf(record, r.manifest.Targets[target.settings.ID()])
		isFirst = !r.answers.sent[session]
		r.answers.sent[session] = true
	}
	log := &target.answers
	start := log.startOf(record)
	if start == nil || isNewPrompt(record) || !start.test.IsCold(record, isFirst) {
		return
	}
	cold := start.origin.Refer(record.Answer)
	log.own[cold.Prompt] = cold
	r.answers.latest[cold.Prompt] = cold
}

// isNewPrompt reports whether a prompt was generated for this request alone.
func isNewPrompt(r *metrics.Record) bool {
	return r.Session == nil && r.AskedPromptTokens > 0 && valueOr(r.ReusableTokens, 1) == 0
}

// followAnswers makes the Reader ready for a run in which some target has --verify-cache.
func (r *Reader) followAnswers() {
	for _, target := range r.targets {
		if !target.settings.VerifiesHits() {
			continue
		}
		if r.answers == nil {
			r.answers = &runAnswers{latest: references{}, sent: map[sessionKey]bool{}}
		}
		target.answers = answerLog{own: references{}, run: r.answers}
	}
}
