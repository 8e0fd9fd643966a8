#!/usr/bin/env bash
# Makes a root file system like that of Node's Debian image, without a registry.
# Usage: debian-base.sh ARCHIVE NODE PACKAGE,PACKAGE... APT_SOURCE_LINE...
set -euo pipefail
archive=$1 node=$2 packages=$3
shift 3
prefix=$(dirname "$(dirname "$node")")
local=$(dirname "$archive")/local

if "$node" -e 'process.exit(JSON.stringify(process.config).includes("/usr/share/nodejs") ? 0 : 1)'; then
  echo "$node is a distribution's build, which cannot be moved into an image. Use Node from nodejs.org." >&2
  exit 1
fi

mkdir -p "$local"/{bin,include,lib/node_modules}
cp "$node" "$local/bin/node"
# A Node installed under a prefix of its own, as conda's is, brings libraries that Debian lacks.
ldd "$node" | awk -v own="$prefix/" 'own != "/usr/" && index($3, own) == 1 { print $3 }' | xargs -r cp -L -t "$local/lib"
if [ -d "$prefix/include/node" ]; then cp -R "$prefix/include/node" "$local/include/"; fi
cp -R "$prefix/lib/node_modules/npm" "$local/lib/node_modules/"
rm -f "$local/lib/node_modules/npm/npmrc"
for name in npm npx; do ln -s "../lib/node_modules/npm/bin/$name-cli.js" "$local/bin/$name"; done
tar --create --file "$local.tar" --directory "$local" --owner=0 --group=0 --mode=go=u-w .

# mmdebstrap reads none of this machine's apt settings, and a mirror may be reachable only through its proxy.
eval "$(apt-config shell http_proxy Acquire::http::Proxy https_proxy Acquire::https::Proxy)"
export http_proxy https_proxy

# The sources are removed at the end because a mirror's address may hold a password. A JDK's packages link their
# manual pages, so the folder for those stays.
printf '%s\n' "$@" | mmdebstrap --variant=apt --include="$packages,libstdc++6,libatomic1" \
  --dpkgopt='path-exclude=/usr/share/man/*' --dpkgopt='path-exclude=/usr/share/locale/*' \
  --dpkgopt='path-exclude=/usr/share/doc/*' --dpkgopt='path-include=/usr/share/doc/*/copyright' \
  --essential-hook='mkdir -p "$1"/usr/share/man/man1' \
  --customize-hook="tar-in '$local.tar' /usr/local" \
  --customize-hook='rm -f "$1"/etc/apt/sources.list "$1"/etc/apt/sources.list.d/* "$1"/etc/resolv.conf "$1"/etc/hostname' \
  "$(. /etc/os-release && echo "${VERSION_CODENAME:-sid}")" "$archive" -
