# Run this through ./stack, which gives it the images and the engine's socket. See docs/deploy.md.
name: drydock

x-service: &service
  restart: unless-stopped
  security_opt: [no-new-privileges]
  logging: { driver: json-file, options: { max-size: 20m, max-file: "5" } }

x-confined: &confined
  <<: *service
  init: true
  read_only: true
  cap_drop: [ALL]
  tmpfs: [/tmp]

x-health: &health
  interval: 2s
  timeout: 10s
  start_period: 120s

x-config: &config ./config.yaml:/var/lib/drydock/config.yaml:ro,z

services:
  secrets:
    image: &control-plane ${DRYDOCK_CONTROL_PLANE_IMAGE:?Run ./stack up}
    user: "0"
    network_mode: none
    entrypoint: [sh, /make-secrets.sh]
    environment:
      BUCKET: &bucket ${DRYDOCK_BUCKET-drydock}
    volumes:
      - ./make-secrets.sh:/make-secrets.sh:ro,z
      - ./registry:/registry:ro,z
      - control-plane-secrets:/secrets/control-plane
      - runner-secrets:/secrets/runner
      - postgres-secrets:/secrets/postgres
      - s3-secrets:/secrets/s3
      - s3:/data

  postgres:
    <<: *service
    image: ${DRYDOCK_POSTGRES_IMAGE:-docker.io/library/postgres:17}
    depends_on: &after-secrets
      secrets: { condition: service_completed_successfully }
    environment:
      POSTGRES_PASSWORD_FILE: /secrets/password
    shm_size: 256m
    networks: [storage]
    volumes: [postgres:/var/lib/postgresql/data, "postgres-secrets:/secrets:ro"]
    healthcheck:
      <<: *health
      # Over TCP, since a first start answers on the socket before it is done.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=postgres]

  s3:
    <<: *confined
    image: ${DRYDOCK_S3_IMAGE:-docker.io/chrislusf/seaweedfs:4.18}
    depends_on: *after-secrets
    user: "1000:1000"
    entrypoint: [weed, -logtostderr, server]
    # Only the S3 gateway asks for a key, so the other parts stay on the container's loopback.
    command:
      - -dir=/data
      - -ip=127.0.0.1
      - -ip.bind=127.0.0.1
      # It is the only master, so a restart need not wait long to elect it.
      - -master.electionTimeout=1s
      - -master.telemetry=false
      - -master.volumeSizeLimitMB=1024
      - -volume.max=0
      - -volume.preStopSeconds=0
      - -s3
      - -s3.ip.bind=0.0.0.0
      - -s3.port.iceberg=0
      - -s3.config=/secrets/identities.json
    networks: [storage]
    volumes: ["s3:/data:nocopy", "s3-secrets:/secrets:ro"]
    healthcheck:
      <<: *health
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:8333/healthz"]

  traces:
    <<: *confined
    image: ${DRYDOCK_TRACES_IMAGE:-cr.jaegertracing.io/jaegertracing/jaeger:2.15.0}
    # It keeps traces in memory, and has no sign-in.
    mem_limit: 1g
    ports: ["127.0.0.1:${DRYDOCK_TRACES_PORT:-16686}:16686"]
    healthcheck:
      <<: *health
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:16686/"]

  control-plane:
    <<: *confined
    image: *control-plane
    depends_on:
      postgres: { condition: service_healthy }
      s3: { condition: service_healthy }
    env_file: .env
    environment:
      AGENT_ADMIN_TOKEN_FILE: /secrets/admin-token
      AGENT_RUNNER_TOKEN_FILE: /secrets/runner-token
      AGENT_SECRET_KEYS_FILE: /secrets/secret-keys
      DATABASE_URL_FILE: /secrets/database-url
      AGENT_S3_BUCKET: *bucket
      AWS_ENDPOINT_URL_S3: http://s3:8333
      AWS_ACCESS_KEY_ID: drydock
      AWS_SECRET_ACCESS_KEY_FILE: /secrets/s3-key
      OTEL_EXPORTER_OTLP_ENDPOINT: &collector ${OTEL_EXPORTER_OTLP_ENDPOINT:-http://traces:4318}
    labels: &config-sum # A change to config.yaml then replaces the container.
      drydock.config: ${DRYDOCK_CONFIG_SUM:-}
    networks: [default, storage]
    ports: ["${DRYDOCK_ADDRESS:-127.0.0.1}:${DRYDOCK_PORT:-7070}:7070"]
    volumes: ["control-plane:/var/lib/drydock", "control-plane-secrets:/secrets:ro", *config]
    healthcheck:
      <<: *health
      test: [CMD, node, /opt/drydock/images/probe.cjs, "http://127.0.0.1:7070/healthz"]
      interval: 5s

  runner:
    <<: *confined
    image: ${DRYDOCK_RUNNER_IMAGE:?Run ./stack up}
    depends_on:
      control-plane: { condition: service_healthy }
    command: [runner, --remote, "http://control-plane:7070", --slots, "${DRYDOCK_SLOTS:-4}"]
    deploy:
      replicas: ${DRYDOCK_RUNNERS:-1}
    environment:
      AGENT_RUNNER_TOKEN_FILE: /secrets/runner-token
      AGENT_TOOLBOX_IMAGE: ${DRYDOCK_TOOLBOX_IMAGE}
      AGENT_SANDBOX_IMAGE: ${DRYDOCK_SANDBOX_IMAGE}
      AGENT_SANDBOX_RUNTIME: ${DRYDOCK_RUNTIME:-}
      DOCKER_HOST: unix:///run/engine.sock
      DOCKER_CONFIG: /secrets
      OTEL_EXPORTER_OTLP_ENDPOINT: *collector
    labels: *config-sum
    group_add: ["${DRYDOCK_SOCKET_GROUP:-0}"]
    # SELinux would keep it from the socket.
    security_opt: [no-new-privileges, "label=disable"]
    # Time to hand its jobs over and to remove its sandboxes.
    stop_grace_period: 60s
    extra_hosts: ["host.docker.internal:host-gateway"]
    volumes:
      - runner:/var/lib/drydock
      - runner-secrets:/secrets:ro
      - *config
      # The short form would make a folder where a missing socket belongs.
      - type: bind
        source: ${DRYDOCK_SOCKET:-${DRYDOCK_FOUND_SOCKET:-/var/run/docker.sock}}
        target: /run/engine.sock
        bind: { create_host_path: false }
    healthcheck:
      <<: *health
      test: [CMD, node, /opt/drydock/images/probe.cjs, "http://127.0.0.1:9464/readyz"]
      interval: 5s

networks:
  # Runners are not on it, and it has no way out.
  storage: { internal: true }

volumes:
  postgres:
  s3:
  control-plane:
  runner:
  control-plane-secrets:
  runner-secrets:
  postgres-secrets:
  s3-secrets:
