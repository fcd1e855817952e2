#!/bin/bash
# Spreads a sequence over a Slurm job array. Each task filters its own run of frames.
#
#     sbatch [SBATCH OPTION]... tilepipe.sbatch IN OUT [TILEPIPE OPTION]...
#     sbatch --array=0-15 tilepipe.sbatch 'shot/%04d.png' 'graded/%04d.png' -f lut:film.cube
#
# Options before the script's name override those below. TILEPIPE names the program, if it is not
# on the PATH. After a failure, submit the same line again: finished frames are skipped.
#
# If OUT is a Zarr store, each task makes its own chunks. Once all have ended, finish the store with
#
#     tilepipe IN OUT [TILEPIPE OPTION]... --resume
#
#SBATCH --job-name=tilepipe
#SBATCH --array=0-3
#SBATCH --ntasks=1
#SBATCH --cpus-per-task=8
#SBATCH --gpus-per-task=1
#SBATCH --requeue
#SBATCH --open-mode=append
#SBATCH --output=tilepipe-%A_%a.log
set -euo pipefail

# Some releases of srun do not inherit --cpus-per-task, and would leave each task one core.
exec srun --cpus-per-task="${SLURM_CPUS_PER_TASK:-1}" \
    "${TILEPIPE:-tilepipe}" --shard auto --resume "$@"
