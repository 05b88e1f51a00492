package run

import (
	"context"
	"sync"

	"loadgen/internal/rundir"
	"loadgen/internal/server"
	"loadgen/pkg/metrics"
	"loadgen/pkg/workload"
)

// This file has the run's part in --verify-cache: asking for answers and saving them. Package analysis judges them.

// findVerification finds out what the target's answers can be compared by.
func (t *target) findVerification(ctx context.Context) {
	if t.Settings.VerifyCache {
		t.found.Verification = server.FindVerification(ctx, t.Settings, &t.found, t.senders())
	}
}

// asking returns jobs whose requests ask for what is compared. A target that expects no hit
// asks all the same, so that its figures carry the same cost.
func (t *target) asking(jobs workload.Source) workload.Source {
	asker := server.NewAsker(t.Settings, t.found.Verification)
	if jobs == nil || asker.Tokens == 0 {
		return jobs
	}
	return changeSteps(jobs, func(step *workload.Step) {
		asker.Ask(&step.Request)
		if !t.Settings.VerifiesHits() {
			step.Request.KeepOpening = 0
		}
	})
}

// askingCold is asking for the jobs that populate, whose replies must be long enough to compare.
func (t *target) askingCold(jobs workload.Source) workload.Source {
	if !t.Settings.VerifiesHits() {
		return jobs
	}
	return changeSteps(t.asking(jobs), func(step *workload.Step) {
		req := &step.Request
		tokens := req.KeepOpening
		if limit := t.found.ContextLimit(); limit > 0 {
			tokens = min(tokens, limit-step.PromptTokens)
		}
		length := &req.MaxTokens
		if req.MaxCompletionTokens > 0 {
			length = &req.MaxCompletionTokens
		}
		*length = max(*length, tokens)
	})
}

func changeSteps(jobs workload.Source, change func(*workload.Step)) workload.Source {
	return func(index int) workload.Job {
		job := jobs(index)
		if job == nil {
			return nil
		}
		return func(reply string) workload.Step {
			step := job(reply)
			change(&step)
			return step
		}
	}
}

// A verifier is the leader's state for one target's --verify-cache.
type verifier struct {
	// test is the latest, or nil if there has been none.
	test *rundir.NoiseTest
	// hasPopulated is set once this invocation has sent the target's sessions.
	hasPopulated bool

	mu sync.Mutex
	// cold holds the answers that are to be saved beside a named set.
	cold []*metrics.Answer
}

// keepCold is given each request that populates, from many goroutines.
func (t *target) keepCold(r *metrics.Record) {
	v := &t.verifier
	if v.test == nil || t.Settings.SessionSet == "" || !v.test.IsCold(r, !v.hasPopulated) {
		return
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	v.cold = append(v.cold, r.Answer)
}

// saveCold lets a later run verify a named set, which it will not be able to compute cold.
func (t *target) saveCold() error {
	v := &t.verifier
	cold := v.cold
	v.cold = nil
	v.hasPopulated = true
	if len(cold) == 0 {
		return nil
	}
	return rundir.SaveAnswers(t.Settings.SessionSet, rundir.ColdAnswers{Alone: v.test.Alone, Sessions: cold})
}
