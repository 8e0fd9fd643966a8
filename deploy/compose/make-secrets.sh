#!/bin/sh
# Runs before each start. It makes the secrets that are missing, and gives each service a volume with only its own.
set -eu
cd /secrets

put() { cat >"$1.new" && sync "$1.new" && mv "$1.new" "$1"; }
make_once() { [ -s "$1" ] || head -c 32 /dev/urandom | basenc "$2" | put "$1"; }

for name in admin-token runner-token s3-key; do make_once control-plane/$name --base16; done
make_once control-plane/secret-keys --base64
make_once postgres/password --base16

echo "postgres://postgres:$(cat postgres/password)@postgres/postgres" | put control-plane/database-url
put runner/runner-token <control-plane/runner-token
put s3/identities.json <<END
{"identities": [{"name": "drydock", "actions": ["Admin", "Read", "Write", "List"],
  "credentials": [{"accessKey": "drydock", "secretKey": "$(cat control-plane/s3-key)"}]}]}
END

# `docker login` writes a file that the runner's user could not read.
if [ -f /registry/config.json ]; then put runner/config.json </registry/config.json; else rm -f runner/config.json; fi
sync /secrets/*

# SeaweedFS never syncs a write, whatever its fsync option says. With this flag, which new files inherit, the kernel does.
chattr +S /data 2>/dev/null || true
touch /data/probe
flags=$(lsattr /data/probe 2>/dev/null || true)
rm /data/probe
if [ -n "$BUCKET" ] && [ "${flags#*S}" = "$flags" ]; then
  risk="The engine's volumes are not on ext4 or XFS, so a power cut could take the newest checkpoints from the S3 store."
  # A stack that has artifacts there must start, or they could not be backed up and moved.
  set -- /data/"$BUCKET"_*.dat
  if [ ! -e "$1" ]; then
    echo "$risk To keep them in a folder that is synced anywhere, add the line DRYDOCK_BUCKET= to deploy/compose/.env."
    exit 1
  fi
  echo "$risk Move them: see Power cuts in docs/deploy.md."
fi
chown 1000:1000 /data
