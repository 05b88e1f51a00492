package run

import (
	"context"
	"strings"

	"loadgen/internal/analysis"
	"loadgen/internal/analysis/compare"
	"loadgen/internal/rundir"
)

// readConfig asks a target's servers for their configuration, and warns if it is not what
// it was when the target was last reached, in an earlier round or before the run was resumed.
func (u *uptime) readConfig(ctx context.Context, t *target) {
	servers := t.found.Servers
	t.servers.ReadConfig(ctx, servers)
	earlier := u.journal.manifest.Targets[t.Settings.ID()]
	if earlier == nil || len(earlier.Servers) != len(servers) {
		return
	}
	if diff := compare.DiffServers(earlier.Servers, servers); diff != nil && len(diff.Changes) > 0 {
		name := strings.TrimSpace(t.Name + " " + t.Settings.Point.String())
		u.journal.warn(analysis.ServerChanged, "%s: the server has changed since it was last measured in this run: "+
			"%s; its levels now mix two set-ups, so put that back and start a new run", name, diff.Changes)
	}
	for i, before := range earlier.Servers {
		// A page that failed to answer this once does not wipe out what it said before.
		if len(servers[i].Config) == 0 {
			servers[i].Config = before.Config
			servers[i].Limits = before.Limits
		}
	}
}

// warnOfLessContext warns if a target can no longer be sent the prompts that it was sent before. Earlier may be nil.
func (u *uptime) warnOfLessContext(t *target, earlier *rundir.Target) {
	now := t.found.ContextLimit()
	if earlier == nil || !t.hasLessContextThan(earlier.ContextLimit()) || !t.Source.Cuts(now) {
		return
	}
	u.journal.warn(analysis.ServerChanged, "%s: the context is now %d, smaller than when it was last measured in this "+
		"run, so more prompts may be skipped or clipped, and its levels may mix two workloads; put the context back "+
		"and start a new run", t.Settings.Label(), now)
}
