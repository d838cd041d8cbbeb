#!/usr/bin/env bash
#SBATCH --job-name=sweeps
#SBATCH --nodes=4
#SBATCH --ntasks-per-node=1
#SBATCH --cpus-per-task=32
#SBATCH --time=04:00:00
#SBATCH --requeue
#
# With the virtual environment active:  sbatch slurm.sh SPEC STORE
# Submitting again, or a requeue, resumes.
set -euo pipefail
spec=$1 store=$2

export RAY_AUTH_MODE=token RAY_USAGE_STATS_ENABLED=0 RAY_USAGE_STATS_REPORT_URL=http://127.0.0.1:9/
RAY_AUTH_TOKEN=$(python -c 'import secrets; print(secrets.token_hex(32))')
export RAY_AUTH_TOKEN
scratch=$(mktemp -d /tmp/sweeps-XXXXXX)
trap 'kill $(jobs -p) 2>/dev/null; wait; rm -rf "$scratch"' EXIT
host=$(hostname --ip-address | cut -d' ' -f1)
port=$((20000 + SLURM_JOB_ID % 10000))

# Without this file in its home, Ray's head asks cloud metadata addresses where it is.
echo '{}' >"$scratch/ray_bootstrap_config.yaml"
HOME=$scratch ray start --block --head --node-ip-address "$host" --port "$port" --num-cpus 0 \
  --include-dashboard false --temp-dir "$scratch" &
head=$!
until (: <"/dev/tcp/$host/$port") 2>/dev/null; do
  kill -0 "$head"
  sleep 1
done

# Ray would count every CPU of a node, and not only the job's.
srun --cpus-per-task "$SLURM_CPUS_PER_TASK" \
  ray start --block --address "$host:$port" --num-cpus "$SLURM_CPUS_PER_TASK" &

sweeps run "$spec" --store "$store" --address "$host:$port"
