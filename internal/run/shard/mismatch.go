package shard

import (
	"errors"
	"fmt"
	"slices"

	"loadgen/internal/rundir"
	"loadgen/internal/scenario"
	"loadgen/internal/support/exit"
)

// Mismatch says how a shard's plan differs from the leader's, or returns nil.
func Mismatch(leader, own *rundir.Manifest, index int) error {
	want, leaderErr := leader.OpenScenario()
	got, ownErr := own.OpenScenario()
	switch {
	case leaderErr != nil || ownErr != nil:
		return exit.With(exit.BadInput, errors.Join(leaderErr, ownErr))
	case own.Version != leader.Version:
		return differs(index, "version", own.Version, leader.Version)
	case own.Shards != leader.Shards:
		return differs(index, "a shard count of", own.Shards, leader.Shards)
	case !slices.Equal(got.Gates, want.Gates):
		return differs(index, "gates", got.Gates, want.Gates)
	case len(got.Targets) != len(want.Targets):
		return differs(index, "a target count of", len(got.Targets), len(want.Targets))
	}
	for i := range want.Targets {
		if err := targetMismatch(index, got.Targets[i], want.Targets[i]); err != nil {
			return err
		}
	}
	return nil
}

func targetMismatch(index int, got, want *scenario.Target) error {
	switch {
	case got.Label() != want.Label():
		return differs(index, "target", got.Label(), want.Label())
	case got.Model != want.Model:
		return differs(index, "model", got.Model, want.Model)
	case fmt.Sprint(got.URLs) != fmt.Sprint(want.URLs):
		return differs(index, "url", got.URLs, want.URLs)
	}
	for _, class := range got.Classes {
		if other := want.ClassNamed(class.Class.Name); other != nil && other.Model != class.Model {
			return differs(index, string(scenario.Key("model").Within(class.Class.Name)), class.Model, other.Model)
		}
	}
	if all := scenario.Differences(want, got); len(all) > 0 {
		first := all[0]
		return differs(index, string(first.Key), fmt.Sprintf("%q", first.Candidate), fmt.Sprintf("%q", first.Base))
	}
	return nil
}

func differs[T any](index int, what string, got, want T) error {
	return exit.Errorf(exit.BadInput,
		"shard %d has %s %v, but shard 0 has %v; give every shard the same loadgen, flags and files",
		index, what, got, want)
}
