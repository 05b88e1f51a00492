package run

import (
	"context"
	"fmt"
	"slices"

	"loadgen/internal/analysis"
	"loadgen/internal/run/hook"
	"loadgen/internal/rundir"
)

// followRescue turns the journal to the folder that a lost run has been moved to, if it has been.
func (j *journal) followRescue() (err error) {
	rescued := j.writer.Rescued()
	if rescued == "" || rescued == j.dir {
		return nil
	}
	j.dir = rescued
	if j.reader != nil {
		j.reader, err = analysis.Open(rescued, analysis.Options{})
	}
	return err
}

// handOver leaves the folder of a run that has measured everything to after_run, which may pack or move it.
func (j *journal) handOver() error {
	if err := j.readBack(); err != nil {
		return err
	}
	if j.isManifestStale {
		if err := j.writer.SaveManifest(j.manifest); err != nil {
			return err
		}
		j.isManifestStale = false
	}
	j.writer.HandOver()
	j.isHandedOver = true
	return nil
}

// rescueAdvice says where a lost run is now, or returns nil if it was not moved.
func (j *journal) rescueAdvice() error {
	rescued := j.writer.Rescued()
	switch {
	case rescued == "":
		return nil
	case j.manifest.Shards > 0:
		return fmt.Errorf(
			"this shard's files have been rescued to %s; gather all shards there, then run: loadgen merge %s",
			rundir.ShardDir(rescued, j.manifest.Shard), rescued)
	}
	return fmt.Errorf("the run has been rescued to %s; read it with loadgen report, or continue it with --resume",
		rescued)
}

// A rescueShell gives hooks the folder that the run is in now, so that a clean-up which writes there still works.
type rescueShell struct {
	shell
	writer *rundir.Writer
}

func (s rescueShell) Run(ctx context.Context, c hook.Command) error {
	if c.Text != "" && s.writer.Check() != nil && s.writer.Rescued() != "" {
		// Of two values for a variable, a command gets the later.
		c.Env = append(slices.Clone(c.Env), "LOADGEN_OUT="+s.writer.Rescued())
	}
	return s.shell.Run(ctx, c)
}
