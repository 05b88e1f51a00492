package run

import (
	"context"
	"fmt"

	"loadgen/internal/plan"
	"loadgen/internal/rundir"
	"loadgen/internal/scenario"
	"loadgen/internal/server"
	"loadgen/internal/support/exit"
	"loadgen/pkg/workload"
)

// A target is one of the plan's, with the means to send to it.
type target struct {
	*plan.Target
	// isAlone is set if the scenario has no other, so that messages need not name it.
	isAlone bool
	servers servers
	// classes has one for each of the plan's. Number tells each from the others.
	classes []*target
	number  string

	// found is complete once the target has been reached. Only the leader has collectors.
	found      rundir.Target
	collectors collectors
	// passes counts how often it has been populated in each round.
	passes   map[int]int
	verifier verifier
}

// named says which target an error is about.
func (t *target) named(err error) error {
	if t.isAlone {
		return err
	}
	return fmt.Errorf("target %s: %w", t.Settings.Label(), err)
}

// namedAsServer is named for an error of the target's server, which several points of a matrix may share.
func (t *target) namedAsServer(err error) error {
	if t.isPoint() {
		return err
	}
	return t.named(err)
}

// isPoint reports whether the run has a matrix.
func (t *target) isPoint() bool { return len(t.Settings.Point.Params) > 0 }

// senders returns what sends load to each server, once the servers have been found.
func (t *target) senders() []workload.Sender {
	return server.Correcting(t.servers.Senders(), t.found.Servers)
}

// awaitServers returns what each server is, once all are ready.
func (t *target) awaitServers(ctx context.Context) ([]rundir.Server, error) {
	var answers []rundir.Server
	for i := range t.Settings.URLs {
		answer, err := t.servers.Ready(ctx, i)
		if err != nil {
			return nil, err
		}
		answers = append(answers, answer)
	}
	return answers, nil
}

// learn fills in what is found out about the target. Earlier is what was found
// when it was last reached, or nil, and keeps its prompts the same.
func (t *target) learn(ctx context.Context, answers []rundir.Server, earlier *rundir.Target) error {
	first := answers[0]
	for _, other := range answers {
		if other.Model != first.Model {
			return exit.Errorf(exit.BadInput, "%s serves %q but %s serves %q; the URLs of one target must have one model",
				first.URL, first.Model, other.URL, other.Model)
		}
	}
	if earlier != nil && len(earlier.Servers) > 0 && earlier.Servers[0].Model != first.Model {
		return fmt.Errorf("%s now serves %q, but this run began with %q; put that back, or start a new run",
			first.URL, first.Model, earlier.Servers[0].Model)
	}
	t.found.Servers = answers
	if earlier != nil {
		t.found.Vocabulary = earlier.Vocabulary
		t.found.Calibration = earlier.Calibration
		t.found.Text = earlier.Text
		t.found.Sessions = earlier.Sessions
		t.found.Entries = earlier.Entries
		t.found.Agents = earlier.Agents
		t.keepContext(earlier.ContextLimit())
	}
	return t.Source.Learn(ctx, t.servers, &t.found)
}

// keepContext sees that prompts are skipped or clipped as they were when the run began, if the context still allows.
func (t *target) keepContext(began int) {
	if began == t.found.ContextLimit() || t.hasLessContextThan(began) || !t.Source.Cuts(began) {
		return
	}
	for i := range t.found.Servers {
		t.found.Servers[i].ContextLimit = began
	}
}

// hasLessContextThan takes a limit of 0, which is not known, for no limit.
func (t *target) hasLessContextThan(limit int) bool {
	now := t.found.ContextLimit()
	return now > 0 && (now < limit || limit == 0)
}

func (t *target) describeServer() string {
	first := t.found.Servers[0]
	text := fmt.Sprintf("%s serves %s", first.URL, first.Model)
	if limit := t.found.ContextLimit(); limit > 0 {
		text += fmt.Sprintf(", context %d", limit)
	}
	if least := t.found.LeastOutput(); least > 1 {
		text += fmt.Sprintf(", replies of at least %d tokens", least)
	}
	if first.TimeScale > 0 {
		text += " (simulated)"
	}
	if !t.isAlone && (!t.isPoint() || t.Name != scenario.DefaultTarget) {
		text = t.Name + ": " + text
	}
	return text
}

// levelLabel names the level of one of the target's cells for the person watching.
func (t *target) levelLabel(c plan.Cell) string {
	label := c.Level.String()
	if len(t.classes) == 0 && (len(t.Source.Inputs()) > 1 || len(t.Settings.Output) > 1) {
		label += " (" + c.Level.Lengths() + ")"
	}
	if c.Confirm {
		label += " (confirming)"
	}
	if !t.isAlone {
		label = t.Settings.Label() + ", " + label
	}
	return label
}

// label names the cell itself.
func (t *target) label(c plan.Cell, rounds int) string {
	label := t.levelLabel(c)
	if rounds > 1 {
		label += roundLabel(c.Name.Round, rounds)
	}
	if c.Repeats() > 1 {
		label += fmt.Sprintf(", repeat %d/%d", c.Name.Repeat+1, c.Repeats())
	}
	return label
}

func roundLabel(round, rounds int) string { return fmt.Sprintf(", round %d/%d", round+1, rounds) }
