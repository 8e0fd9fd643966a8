#!/usr/bin/env bash
# Starts a Docker engine for one user, with no bridge and no change to the firewall. Run it as root.
# Usage: private-engine.sh SOCKET DATA_FOLDER UID GID
set -euo pipefail
socket=$1 data=$2 uid=$3 gid=$4
run=$(dirname "$socket")
# The user owns only the socket's folder, whose mode keeps everybody else out.
state=$run.state
install -d -m 755 "$(dirname "$run")"
install -d -m 700 -o "$uid" -g "$gid" "$run"
install -d -m 700 "$state"

# One start at a time: the second finds the engine running.
exec 9>"$state/start.lock"
flock 9

# The lock is held for as long as the engine lives. A pid file cannot tell that, since pids are used again.
alive() { ! flock --nonblock --shared "$state/engine.lock" true; }
if ! alive; then
  rm -rf "$socket" "$state"/dockerd.pid "$state"/exec/containerd/containerd{.pid,.sock,.sock.ttrpc,-debug.sock}
  # An empty configuration keeps /etc/docker/daemon.json out of it.
  echo '{}' >"$state/daemon.json"
  : >"$state/log"
  setsid flock --close "$state/engine.lock" dockerd --config-file "$state/daemon.json" \
    --host "unix://$socket" --group "$gid" --pidfile "$state/dockerd.pid" --exec-root "$state/exec" --data-root "$data" \
    --containerd-namespace "drydock-$uid" --containerd-plugins-namespace "drydock-$uid-plugins" \
    --bridge none --iptables=false --ip6tables=false --ip-forward=false --ip-masq=false \
    </dev/null >>"$state/log" 2>&1 9>&- &
  starting=$!
fi

until grep -q 'API listen on' "$state/log"; do
  if ((SECONDS > 90)) || ! { kill -0 "${starting:-}" 2>/dev/null || alive; }; then
    tail -n 5 "$state/log" >&2
    echo "The whole log is in $state/log" >&2
    exit 1
  fi
  sleep 0.1
done
