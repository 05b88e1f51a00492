// Package shard lets several processes run one plan. They meet through files in
// the shared run directory, so there is no coordinator to deploy.
package shard

import (
	"slices"
	"strconv"
	"strings"

	"loadgen/internal/scenario"
	"loadgen/internal/support/exit"
	"loadgen/pkg/workload"
)

const maxShards = 1024

// The variables with which schedulers number the processes of a job.
const (
	podIndex  = "JOB_COMPLETION_INDEX"
	taskIndex = "SLURM_PROCID"
	// A batch script has SLURM_PROCID and SLURM_NTASKS too, but is no task of a step.
	taskCount = "SLURM_STEP_NUM_TASKS"
)

// Detect returns this process's shard, from --shard and the scheduler's
// variables. A Count of 1 is a run of one process.
func Detect(flag string, getenv func(string) string) (workload.Shard, error) {
	alone := workload.Shard{Count: 1}
	origin := "--shard " + flag
	index, count, hasIndex := strings.Cut(flag, "/")
	switch {
	case flag == "off":
		return alone, nil
	case hasIndex:
		return parse(index, count, origin)
	case flag != "" && getenv(podIndex) != "":
		return parse(getenv(podIndex), flag, origin+" with "+podIndex)
	case getenv(taskCount) != "" && (flag == "" || flag == getenv(taskCount)):
		return parse(getenv(taskIndex), getenv(taskCount), taskIndex+" and "+taskCount)
	case flag != "":
		return workload.Shard{}, errNoShard(origin)
	case getenv(podIndex) != "":
		return workload.Shard{}, exit.Errorf(exit.BadInput, "this is a pod of an Indexed Job, which is not told "+
			"the job's size; add --shard N with its completions, or --shard off")
	}
	return alone, nil
}

func parse(index, count, origin string) (workload.Shard, error) {
	i, indexErr := strconv.Atoi(strings.TrimSpace(index))
	n, countErr := strconv.Atoi(strings.TrimSpace(count))
	if indexErr != nil || countErr != nil || i < 0 || i >= n || n > maxShards {
		return workload.Shard{}, errNoShard(origin)
	}
	return workload.Shard{Index: i, Count: n}, nil
}

func errNoShard(origin string) error {
	return exit.Errorf(exit.BadInput,
		"%s names no shard; write i/N with i from 0 to N-1 and N at most %d (N alone works in an Indexed Job)",
		origin, maxShards)
}

// Check refuses the options that need one process to see all of the load.
func Check(s *scenario.Scenario, shards int) error {
	var problems []string
	refuse := func(given bool, problem string) {
		if given && !slices.Contains(problems, problem) {
			problems = append(problems, problem)
		}
	}
	refuse(s.Resume != "", "--resume cannot be sharded; start a new run")
	refuse(s.Out == "" && s.Resume == "" && !s.DryRun, "shards need --out, naming a folder that all of them share")
	for _, t := range s.WithClasses() {
		refuse(t.Search != "",
			"--search cannot be sharded, since each step depends on the merged result of the last; sweep a list instead")
		refuse(t.MaxConcurrency > 0 && t.MaxConcurrency < shards,
			"--max-concurrency is below the number of shards, each of which needs a slot; raise it")
		refuse(t.StopSaturated, "--stop-saturated cannot be sharded, since no shard sees a whole level; drop it")
	}
	if len(problems) == 0 {
		return nil
	}
	return exit.Errorf(exit.BadInput, "%s", strings.Join(problems, "\n"))
}
