#!/usr/bin/env bash
# Runs FOLDER/spec.toml on three nodes, each with a network of its own and no sight of the folder or of our packages.
# Start it in new network, mount and process namespaces: they have no route out, and everything ends with it.
set -euo pipefail
folder=$1 packages=$2 python=$3
small=(--object-store-memory 80000000 --disable-usage-stats)
cd "$HOME"
mkdir -p /tmp/ray
mount -t tmpfs tmpfs /tmp/ray
ip link set lo up
ip link add hub type bridge
ip addr add 10.77.0.1/24 dev hub
ip link set hub up
ray start --head --node-ip-address 10.77.0.1 --port 6379 --num-cpus 0 --include-dashboard false "${small[@]}"

for n in 2 3 4; do
  unshare --net --mount --uts sleep infinity &
  node=$!
  until [[ $(readlink /proc/$node/exe) == */sleep ]]; do sleep 0.1; done
  ip link add "port$n" type veth peer name eth0 netns $node
  ip link set "port$n" master hub up
  inside=(nsenter --target $node --net --mount --uts)
  "${inside[@]}" sh -c "hostname node$n; ip link set lo up; ip addr add 10.77.0.$n/24 dev eth0; ip link set eth0 up"
  for hidden in "$folder" /tmp/ray "$packages"/{cluster,learners,storage,sweeps}; do
    "${inside[@]}" mount -t tmpfs tmpfs "$hidden"
  done
  "${inside[@]}" ray start --address 10.77.0.1:6379 --node-ip-address "10.77.0.$n" --num-cpus 1 "${small[@]}"
done

"$python" -P -m sweeps run "$folder/spec.toml" --store "$folder/store" --address 10.77.0.1:6379
