#!/bin/sh
# Runs one shard on each node, then merges them. Submit it from a folder that
# all nodes share, with loadgen on their PATH. Arguments go to `loadgen run`:
#   sbatch deploy/slurm.sbatch sweep.yaml --url gpu-node:8000
#SBATCH --job-name=loadgen
#SBATCH --nodes=3
#SBATCH --ntasks-per-node=1
#SBATCH --cpus-per-task=2
#SBATCH --time=02:00:00

out=${OUT:-runs/slurm-$SLURM_JOB_ID}

# Each task finds its shard in srun's variables. If one dies, the others say so
# and stop by themselves.
srun --label --kill-on-bad-exit=0 --cpus-per-task="$SLURM_CPUS_PER_TASK" loadgen run "$@" --out "$out"
ran=$?

# Finished levels are worth merging even after a failure.
loadgen merge "$out"
merged=$?
[ "$ran" = 0 ] || exit "$ran"
exit "$merged"
