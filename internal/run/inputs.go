package run

import (
	"cmp"
	"context"
	"fmt"
	"strconv"

	"loadgen/internal/analysis/hardware"
	"loadgen/internal/rundir"
	"loadgen/internal/scenario"
	"loadgen/internal/support/exit"
	"loadgen/internal/support/textfile"
	"loadgen/pkg/workload"
)

// modelConfigs holds the files of each --model-config by its path. Each is read once, since it may be a pipe.
type modelConfigs map[string]hardware.Files

// system returns the model and the GPUs that a target's settings describe.
func (m modelConfigs) system(h scenario.Hardware) (rundir.System, error) {
	if _, isRead := m[h.ModelConfig]; !isRead && h.ModelConfig != "" {
		files, err := hardware.ReadFiles(h.ModelConfig)
		if err != nil {
			return rundir.System{}, exit.With(exit.BadInput, fmt.Errorf("--model-config: %w", err))
		}
		m[h.ModelConfig] = files
	}
	return hardware.Resolve(h, m[h.ModelConfig])
}

// noteResolved puts what a target's settings came to in a new run's manifest. A resumed run is held to it.
func (s *Setup) noteResolved(t *target, configs modelConfigs) error {
	now := t.Source.Resolved()
	now.SetParams(t.Settings.Point)
	if path := t.Settings.ModelConfig; path != "" {
		now.SetDigest("model_config", textfile.DigestOf(configs[path].Config))
	}
	// A default that a shape fills in is the same load as that value typed out.
	if duration := t.Points[0].Measure.Duration; duration > 0 && !t.Settings.IsClass() {
		now.SetValue("duration", duration.String())
	}
	if t.Shape.Scheduled {
		now.SetValue("max_concurrency", strconv.Itoa(mostInFlight(t.Settings)))
	}
	if s.Scenario.Resume != "" {
		return t.Settings.CheckResumed(s.manifest.Resolved[t.Settings.ID()], &now)
	}
	s.manifest.Resolved[t.Settings.ID()] = &now
	return nil
}

func mostInFlight(t *scenario.Target) int {
	return cmp.Or(t.MaxConcurrency, workload.DefaultMaxConcurrency)
}

// noteCreatedFiles adds the digests of the files that a target's source has made, such as a new session set.
func (j *journal) noteCreatedFiles(t *target) {
	saved := j.manifest.Resolved[t.Settings.ID()]
	if saved == nil {
		return
	}
	for name, digest := range t.Source.Resolved().Digests {
		saved.SetDigest(name, digest)
	}
}

// withSameFiles does not let a cell end whose file changed under it, since resuming would then keep it.
func (m *meter) withSameFiles(_ context.Context, c *measurement, inner func() error) error {
	if err := inner(); err != nil {
		return err
	}
	return c.target.Source.CheckFiles()
}
