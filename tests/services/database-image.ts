import { debianImage } from "../support/debian-image.ts";

// Like the official images', it drops to a user if it starts as root, and otherwise stays who it is.
const entrypoint = `#!/bin/bash
set -e
become() { exec setpriv --reuid "$1" --regid "$1" --clear-groups --bounding-set=-all "\${@:2}"; }
if [ "$1" = redis-server ]; then
  [ "$(id -u)" = 0 ] || exec "$@"
  chown redis .
  become redis "$@"
fi
PATH=$PATH:$(echo /usr/lib/postgresql/*/bin)
mkdir -p "$PGDATA" /var/run/postgresql
if [ "$(id -u)" = 0 ]; then
  chown postgres "$PGDATA" /var/run/postgresql
  become postgres "$0" "$@"
fi
initdb --no-sync --username=postgres --auth-host=scram-sha-256 --pwfile=<(echo "\${POSTGRES_PASSWORD:?is not set}")
exec "$@"
`;

/** Debian's PostgreSQL, and its Redis for the command `redis-server`. */
export const databaseImage = () =>
  debianImage("databases", {
    packages: ["postgresql", "redis-server"],
    customize: `echo ${btoa(entrypoint)} | base64 -d | install /dev/stdin "$1"/usr/local/bin/entrypoint`,
    changes: [
      "ENV PATH=/usr/local/bin:/usr/bin:/bin PGDATA=/var/lib/postgresql/data",
      "VOLUME /var/lib/postgresql/data /data",
      "WORKDIR /data",
      'ENTRYPOINT ["entrypoint"]',
      'CMD ["postgres"]',
    ],
  });
