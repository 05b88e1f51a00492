package run

import (
	"context"
	"fmt"
	"slices"
	"strconv"

	"loadgen/internal/analysis"
	"loadgen/internal/rundir"
	"loadgen/internal/scenario"
	"loadgen/internal/server"
)

// Each class of a target is a target here too, with its own connections, and is probed, calibrated and
// populated by itself. The whole target resets, watches and controls its servers through its first class.

// traffic returns all that the target is sent: its classes, or else itself.
func (t *target) traffic() []*target {
	if len(t.classes) > 0 {
		return t.classes
	}
	return []*target{t}
}

// withClasses returns the target, and then its classes.
func (t *target) withClasses() []*target { return append([]*target{t}, t.classes...) }

// eachClass calls do for all that the target is sent, and stops at the first error, which names its class.
func (t *target) eachClass(do func(class *target) error) error {
	for _, class := range t.traffic() {
		if err := do(class); err != nil {
			return class.namedAsClass(err)
		}
	}
	return nil
}

func (t *target) namedAsClass(err error) error {
	if err == nil || !t.Settings.IsClass() {
		return err
	}
	return fmt.Errorf("%s%w", t.Settings.ClassPrefix(), err)
}

// openServers reads the keys and certificates of a target, or of each of its classes.
func (s *Setup) openServers(t *target, settings *scenario.Target) (err error) {
	if len(settings.Classes) == 0 {
		t.servers, err = s.world.servers(settings, s.console)
		return err
	}
	err = settings.EachClass(func(own *scenario.Target) error {
		class := &target{isAlone: t.isAlone, number: strconv.Itoa(len(t.classes))}
		t.classes = append(t.classes, class)
		return s.openServers(class, own)
	})
	t.servers = t.classes[0].servers
	return err
}

// adoptClasses gives the whole target what its classes have found out about the servers.
func (t *target) adoptClasses() {
	if len(t.classes) == 0 {
		return
	}
	t.found.Servers = slices.Clone(t.classes[0].found.Servers)
	for _, class := range t.classes {
		t.found.Vocabulary.Overhead = max(t.found.Vocabulary.Overhead, class.found.Vocabulary.Overhead)
	}
}

// checkPriorities speaks up if a priority is sent that the servers may not act on.
func (u *uptime) checkPriorities(t *target, known acquaintance) {
	hasPriority := func(class *target) bool { return class.Settings.Priority != 0 }
	if !slices.ContainsFunc(t.traffic(), hasPriority) {
		return
	}
	sendsHeader := func(class *target) bool { return hasPriority(class) && class.Settings.Route.PriorityHeader != "" }
	for _, found := range t.found.Servers {
		if slices.ContainsFunc(t.traffic(), sendsHeader) && !server.ReadsPriorityHeader(found) {
			u.ignored.warnings.add(analysis.IgnoredSetting, "priority may have no effect on %s: the messages route "+
				"has no field for it, and only vLLM reads the header; use another --api", found.URL)
		}
		u.checkPriority(found, known)
	}
}

func (u *uptime) checkPriority(found rundir.Server, known acquaintance) {
	switch isUsed, isKnown := server.UsesPriority(found); {
	case isKnown && !isUsed:
		u.ignored.warnings.add(analysis.IgnoredSetting,
			"priority has no effect on %s, which does not schedule by it; %s", found.URL, server.PriorityRemedy)
	case !isKnown:
		known.tell(u.journal, fmt.Sprintf("%s does not say whether it schedules by priority, and vLLM ignores it "+
			"without --scheduling-policy priority", found.URL))
	}
}

// acquaint waits for the servers of a target or a class, and learns what its prompts need.
func (u *uptime) acquaint(ctx context.Context, t *target, known acquaintance) error {
	answers, err := t.awaitServers(ctx)
	if err != nil {
		return fmt.Errorf("%w%s", err, u.scopes.shell.LastLines())
	}
	tokenizer := fmt.Sprintf("%q %q %q %q %s",
		t.Name, t.Settings.URLs, answers[0].Model, t.Settings.Route.Name, t.Settings.Extra(nil))
	if alike := known.learned[tokenizer]; alike != nil {
		t.found.Vocabulary = alike.Vocabulary
		t.found.Calibration = alike.Calibration
	}
	if len(known.told) == 0 {
		u.scopes.checkListeners(t)
	}
	earlier := u.journal.manifest.Targets[t.Settings.ID()]
	if err := t.learn(ctx, answers, earlier); err != nil {
		return err
	}
	u.warnOfLessContext(t, earlier)
	if len(t.found.Vocabulary.Pieces) > 0 {
		known.learned[tokenizer] = &t.found
	}
	known.tell(u.journal, t.describeServer())
	return nil
}
