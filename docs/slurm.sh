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
spec=$1 store=$2 start_seconds=300

export RAY_AUTH_MODE=token RAY_USAGE_STATS_ENABLED=0 RAY_USAGE_STATS_REPORT_URL=http://127.0.0.1:9/
RAY_AUTH_TOKEN=$(python -c 'import secrets; print(secrets.token_hex(32))')
export RAY_AUTH_TOKEN
scratch=$(mktemp -d /tmp/sweeps-XXXXXX)
trap 'kill $(jobs -p) 2>/dev/null || true; wait; rm -rf "$scratch"' EXIT
host=$(hostname --ip-address | cut -d' ' -f1)

# Jobs may share a node, so each service takes a port that is free, or is switched off.
export RAY_enable_metrics_collection=0 AUTOSCALER_METRIC_PORT=0 DASHBOARD_METRIC_PORT=0
ports=(--node-manager-port 0 --object-manager-port 0 --min-worker-port 0 --max-worker-port 0
  --dashboard-agent-listen-port 0 --dashboard-agent-grpc-port 0 --runtime-env-agent-port 0 --metrics-export-port 0)
client_port=$(python -c 'import socket; s = socket.socket(); s.bind(("", 0)); print(s.getsockname()[1])') # refuses 0

is_running() { kill -0 "$1" 2>/dev/null; }
stop() {
  echo "Stopped: $1" >&2
  exit 3
}

# Without this file in its home, Ray's head asks cloud metadata addresses where it is.
echo '{}' >"$scratch/ray_bootstrap_config.yaml"
HOME=$scratch ray start --block --head --node-ip-address "$host" --num-cpus 0 --temp-dir "$scratch" \
  --port 0 --ray-client-server-port "$client_port" --include-dashboard false "${ports[@]}" &
head=$!
until [[ -s $scratch/ray_current_cluster ]]; do
  is_running "$head" && ((SECONDS < start_seconds)) || stop "Ray's head did not start."
  sleep 1
done
address=$(<"$scratch/ray_current_cluster")

# Ray would count every CPU of a node, and not only the job's. A node on which it ends reports its name.
srun --cpus-per-task "$SLURM_CPUS_PER_TASK" --wait 0 bash -c '"$@" >&2; echo "$SLURMD_NODENAME"' node \
  ray start --block --address "$address" --num-cpus "$SLURM_CPUS_PER_TASK" "${ports[@]}" >"$scratch/ended" &
nodes=$!
RAY_DISABLE_FAILURE_SIGNAL_HANDLER=1 timeout "$start_seconds" python -P - "$address" "$SLURM_JOB_NUM_NODES" <<'END' &
import sys, time, ray
ray.init(sys.argv[1], logging_level="ERROR", log_to_driver=False)
while sum(node["Alive"] for node in ray.nodes()) <= int(sys.argv[2]):  # the head is one more
    time.sleep(1)
END
joining=$!
while is_running "$joining"; do
  [[ ! -s $scratch/ended ]] || stop "Ray did not start on $(paste -sd, "$scratch/ended")."
  is_running "$nodes" || stop "srun did not start the nodes."
  sleep 1
done
wait "$joining" || stop "Not every node joined Ray within $start_seconds s."

# From here on the run outlives a node, but it would wait for ever if all were gone.
sweeps run "$spec" --store "$store" --address "$address" &
run=$!
while is_running "$run"; do
  is_running "$nodes" || stop "Ray has ended on every node."
  sleep 1
done
wait "$run"
