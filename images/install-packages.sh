#!/bin/sh
# Installs those of the listed Debian packages that the base lacks, so a complete base needs no network.
set -eu
missing=
for package in $(cat "$1"); do
  dpkg-query --show --showformat '${db:Status-Status}' "$package" 2>/dev/null | grep -qx installed || missing="$missing $package"
done
[ -n "$missing" ] || exit 0
apt-get update -qq
DEBIAN_FRONTEND=noninteractive apt-get install -y -q --no-install-recommends $missing
rm -rf /var/lib/apt/lists/*
