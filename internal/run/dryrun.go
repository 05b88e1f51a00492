package run

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"loadgen/internal/analysis"
	"loadgen/internal/plan"
	"loadgen/internal/run/hook"
	"loadgen/internal/rundir"
	"loadgen/internal/scenario"
	"loadgen/internal/server"
	"loadgen/internal/support/exit"
	"loadgen/internal/support/safe"
	"loadgen/internal/support/units"
)

// A dryRun writes what a run would do, as indented text.
type dryRun struct {
	*Setup
	commands commands
	progress plan.Progress
	lines    []string
	// depth is added to that of every line.
	depth int
	// cells and starts count what the plan has shown so far.
	cells, starts int
}

// Describe returns the plan, in the order in which it would run. It runs no
// hook and sends no load; it only asks servers that are up for their model list.
func (s *Setup) Describe(ctx context.Context) (string, error) {
	d := &dryRun{Setup: s, commands: newCommands(s.Scenario, s.manifest, ""), progress: plan.NoProgress{}}
	if dir := s.Scenario.Resume; dir != "" {
		reader, err := analysis.Open(dir, analysis.Options{})
		if err != nil {
			return "", err
		}
		d.progress = reader
	}
	if err := d.describeTargets(ctx); err != nil {
		return "", err
	}
	d.describePlan()
	return safe.Lines(s.console.Secrets.Hide(strings.Join(d.lines, ""))), nil
}

// add writes a line. If the text has more, they are indented further.
func (d *dryRun) add(depth int, format string, args ...any) {
	indent := strings.Repeat("  ", d.depth+depth)
	text := strings.TrimRight(fmt.Sprintf(format, args...), " \t\r\n")
	d.lines = append(d.lines, indent+strings.ReplaceAll(text, "\n", "\n"+indent+"    ")+"\n")
}

func (d *dryRun) addCommand(depth int, c hook.Command) {
	if c.Text != "" {
		d.add(depth, "%s: %s", c.Name, c.Text)
	}
}

// describeTargets gives the later points of a matrix only the lines that the target's first point lacks.
// Classes keep all of theirs, since a line means nothing away from its class.
func (d *dryRun) describeTargets(ctx context.Context) error {
	var ofFirstPoint []string
	for _, t := range d.targets {
		d.add(0, "target %s", t.Settings.Label())
		begin := len(d.lines)
		if err := d.describeTarget(ctx, t); err != nil {
			return t.named(err)
		}
		if t.Settings.Point.Index == 0 {
			ofFirstPoint = slices.Clone(d.lines[begin:])
			continue
		}
		isOld := func(line string) bool { return slices.Contains(ofFirstPoint, line) }
		own := slices.DeleteFunc(d.lines[begin:], func(line string) bool { return isOld(line) && len(t.classes) == 0 })
		d.lines = d.lines[:begin+len(own)]
	}
	return nil
}

func (d *dryRun) describeTarget(ctx context.Context, t *target) error {
	for _, variable := range userVariables(t.Settings.Vars) {
		d.add(1, "%s", variable)
	}
	if len(t.classes) > 0 {
		return d.describeClasses(ctx, t)
	}
	return d.describeTraffic(ctx, t)
}

// describeTraffic says what a class is sent, or a target that has none.
func (d *dryRun) describeTraffic(ctx context.Context, t *target) error {
	settings := t.Settings
	if err := d.describeServers(ctx, t); err != nil {
		return err
	}
	limit := cmp.Or(t.found.ContextLimit(), settings.ContextLimit)
	if limit > 0 {
		d.add(1, "context: %d tokens", limit)
	} else {
		d.add(1, "context: not known; --context-limit gives it")
	}
	lines, err := t.Source.Describe(limit)
	if err != nil {
		return err
	}
	for _, line := range slices.Concat(describeRequests(t), lines, t.Source.DescribeText(), describeLoad(t)) {
		d.add(1, "%s", line)
	}
	if slo := settings.SLO; slo.String() != "" {
		d.add(1, "SLO: %s for %s of requests", slo, units.Percent(settings.Attainment))
	}
	if settings.VerifyCache {
		d.add(1, "verify cache: requests also ask for log-probabilities, or else for greedy text")
	}
	if settings.Expect != "" {
		d.add(1, "expected cache state: %s", settings.Expect)
	}
	if system := t.found.System; system.Params > 0 {
		d.add(1, "model: %sB parameters, %sB active, %.0f KV bytes per token",
			units.Round(system.Params/1e9), units.Round(system.ActiveParams()/1e9), system.KVBytesPerToken)
		if system.Doubt != "" {
			d.add(1, "these sizes are in doubt: %s", system.Doubt)
		}
	}
	return nil
}

// describeServers fails only if the scenario is at fault. A server that is down is just said to be.
func (d *dryRun) describeServers(ctx context.Context, t *target) error {
	for i, endpoint := range t.Settings.URLs {
		if t.Settings.StartsServer() || d.Scenario.BeforeRun != "" {
			d.add(1, "server: %s, once it has been started", endpoint)
			continue
		}
		answer, err := t.servers.Describe(ctx, i)
		switch {
		case exit.CodeOf(err) == exit.BadInput:
			return err
		case err != nil:
			d.add(1, "server: %v", err)
		default:
			t.found.Servers = append(t.found.Servers, answer)
			d.add(1, "server: %s, model %s", endpoint, answer.Model)
		}
	}
	return nil
}

func (d *dryRun) describePlan() {
	if d.isSharded() {
		d.add(0, "plan for shard %d of %d", d.Shard.Index, d.Shard.Count)
	} else {
		d.add(0, "plan")
	}
	d.add(1, "%s, seed %d", units.Plural(d.plan.Rounds, "round"), d.Scenario.Seed)
	before, after := d.commands.hooks(rundir.Scope{Kind: rundir.RunScope})
	d.addCommand(1, before)
	d.describeRounds()
	d.addCommand(1, after)
	for _, g := range d.judging.Gates {
		d.add(1, "gate: %s", g.Text)
	}
	if d.Scenario.IsMatrix() {
		d.describeMatrix()
	}
}

func (d *dryRun) describeMatrix() {
	points := units.Plural(d.Scenario.Points(), "point")
	if targets := len(d.Scenario.Names()); targets > 1 {
		points += " for each of " + units.Plural(targets, "target")
	}
	cells := units.Plural(d.cells, "cell")
	if slices.ContainsFunc(d.targets, func(t *target) bool { return t.Search != nil }) {
		cells += " and the searches' later steps"
	}
	d.add(0, "matrix: %s, %s, %s", points, cells, units.Plural(d.starts, "server start"))
}

func (d *dryRun) describeGroup(group plan.Group) {
	first := group.Targets[0]
	before, after := d.commands.hooks(targetScope(first.Settings, group.Round))
	d.addCommand(1, before)
	for _, command := range d.commands.servers(first.Settings, group.Round) {
		d.addCommand(1, command)
	}
	if first.Settings.StartsServer() {
		d.starts++
	}
	for _, atPoint := range group.ByPoint() {
		d.describeControl(atPoint, "before")
		d.describePoint(atPoint)
		d.describeControl(atPoint, "after")
	}
	d.addCommand(1, after)
}

func (d *dryRun) describePoint(group plan.Group) {
	for _, t := range group.InOrder() {
		for _, class := range d.targets[t.Index].traffic() {
			if class.Settings.VerifiesHits() {
				d.add(1, "%s: measure the noise in answers with %d short prompts, alone and then %d at a time",
					class.Settings.Label(), noisePrompts, noiseBatch(class))
			}
		}
	}
	for _, t := range group.PopulatedFirst() {
		d.describeStock(t, plan.Stocking{Passes: 1})
	}
	for c := range group.Cells(d.progress) {
		if !c.Skip {
			d.cells++
			d.describeStock(c.Target, c.Populate)
			d.describeCell(c)
		}
	}
}

func (d *dryRun) describeStock(t *plan.Target, what plan.Stocking) {
	for _, class := range d.targets[t.Index].traffic() {
		d.describeOwnStock(class, what)
	}
}

func (d *dryRun) describeOwnStock(t *target, what plan.Stocking) {
	stock := t.stock(what)
	if what.Passes == 0 || stock.Requests == 0 {
		return
	}
	if what.Passes > 1 {
		stock.What += fmt.Sprintf(" in %d passes", what.Passes)
	}
	d.add(1, "%s: populate %s, %d at a time, then wait for stores to settle (%v if no metric shows them)",
		t.Settings.Label(), stock.What, t.Settings.PopulateConcurrency, t.Settings.Settle)
}

func (d *dryRun) describeCell(c plan.Cell) {
	text := cmp.Or(describeLimit(c.Measure), "the whole trace")
	if warmup := describeWarmup(c); warmup != "" {
		text += " after a warm-up of " + warmup
	}
	if c.Target.Search != nil {
		text += "; then doubling, bisecting and confirming"
	}
	d.add(1, "%s: %s", d.targets[c.Target.Index].label(c, d.plan.Rounds), text)
	before, after := d.commands.hooks(levelScope(c))
	d.addCommand(2, before)
	for _, line := range server.DescribeResets(c.Target.Settings) {
		d.add(2, "reset: %s", line)
	}
	d.addCommand(2, after)
}

// describeLimit returns "" for no limit.
func describeLimit(l scenario.Limit) string {
	switch {
	case l.Duration > 0:
		return l.Duration.String()
	case l.Requests > 0:
		return units.Plural(l.Requests, "request")
	}
	return ""
}
