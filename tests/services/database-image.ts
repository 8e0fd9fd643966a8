import { debianImage } from "../support/debian-image.ts";

// It asks of its container what the official images do: it starts as root, gives its folders away and drops to a user.
const entrypoint = `#!/bin/bash
set -e
become() { exec setpriv --reuid "$1" --regid "$1" --clear-groups --bounding-set=-all "\${@:2}"; }
if [ "$1" = redis-server ]; then
  chown redis .
  become redis "$@"
fi
PATH=$PATH:$(echo /usr/lib/postgresql/*/bin)
if [ "$(id -u)" = 0 ]; then
  install -d -o postgres -m 700 "$PGDATA"
  install -d -o postgres -m 3775 /var/run/postgresql
  become postgres "$0" "$@"
fi
initdb --no-sync --auth-host=scram-sha-256 --pwfile=<(echo "\${POSTGRES_PASSWORD:?is not set}")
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
