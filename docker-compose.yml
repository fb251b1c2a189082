# Weighpoint on one machine. docs/operating.md says how to make .env, start it and scale it.

x-service: &service
  restart: unless-stopped
  security_opt: ["no-new-privileges:true"]
  logging: {driver: local} # which rotates, so that logs cannot fill the disk

x-settings: &settings
  WEIGHPOINT_KAFKA: kafka:19092
  WEIGHPOINT_STORE: redis://:${REDIS_PASSWORD:?make .env as docs/operating.md shows}@redis:6379/0
  WEIGHPOINT_DATABASE: postgresql://weighpoint:${POSTGRES_PASSWORD:?make .env as docs/operating.md shows}@postgres:5432/weighpoint
  WEIGHPOINT_MODELS: /models
  WEIGHPOINT_SNAPSHOTS: /data/snapshots

x-weighpoint: &weighpoint
  <<: *service
  build: .
  init: true
  cap_drop: [ALL]
  stop_grace_period: 30s
  volumes:
    - weighpoint:/data
    - models:/models
    - ./deploy/weighpoint.toml:/data/weighpoint.toml:ro
  depends_on:
    kafka: {condition: service_healthy}
    redis: {condition: service_healthy}
    postgres: {condition: service_healthy}

x-health: &health
  interval: 10s
  timeout: 5s
  retries: 6
  start_period: 60s

services:
  kafka:
    <<: *service
    image: apache/kafka:4.1.2
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LISTENERS: INSIDE://0.0.0.0:19092,HOST://0.0.0.0:9092,CONTROLLER://localhost:9093
      KAFKA_ADVERTISED_LISTENERS: INSIDE://kafka:19092,HOST://127.0.0.1:9092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: INSIDE:PLAINTEXT,HOST:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_INTER_BROKER_LISTENER_NAME: INSIDE
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      # One broker has no replica to survive a power cut for it.
      KAFKA_LOG_FLUSH_INTERVAL_MESSAGES: 1
      KAFKA_AUTO_CREATE_TOPICS_ENABLE: "false"
      KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS: 0
      KAFKA_OFFSETS_TOPIC_NUM_PARTITIONS: 3
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
    ports: ["127.0.0.1:9092:9092"]
    volumes: ["kafka:/var/lib/kafka/data"]
    healthcheck:
      <<: *health
      test: [CMD, bash, -c, "</dev/tcp/127.0.0.1/19092"]

  redis:
    <<: *service
    image: redis:7.4.6-alpine
    user: redis
    command: >-
      redis-server --bind 0.0.0.0 --port 6379 --dir /data --requirepass ${REDIS_PASSWORD:?}
      --appendonly yes --appendfsync everysec --save "" --maxmemory-policy noeviction
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?}
    volumes: ["redis:/data"]
    healthcheck:
      <<: *health
      test: [CMD-SHELL, "redis-cli -p 6379 ping | grep -q PONG"]

  postgres:
    <<: *service
    image: postgres:17.6-bookworm
    environment:
      POSTGRES_USER: weighpoint
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?}
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      <<: *health
      # Over TCP, which it opens only once it has made the database.
      test: [CMD, pg_isready, -q, -h, 127.0.0.1, -p, "5432"]

  worker:
    <<: *weighpoint
    command: weighpoint worker --metrics-port 9464
    environment:
      <<: *settings
      WEIGHPOINT_METRICS_HOST: 0.0.0.0
    deploy:
      replicas: 2
    healthcheck:
      <<: *health
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:9464/healthz')"]

  page:
    <<: *weighpoint
    command: weighpoint serve --host 0.0.0.0 --port 8350
    environment:
      <<: *settings
      WEIGHPOINT_PUBLIC_URL: ${PUBLIC_URL:-http://127.0.0.1:8350}
    ports: ["127.0.0.1:8350:8350"]
    healthcheck:
      <<: *health
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8350/healthz')"]

  prometheus:
    <<: *service
    image: prom/prometheus:v3.5.0
    command: >-
      --config.file=/etc/prometheus/prometheus.yml --web.listen-address=0.0.0.0:9090
      --storage.tsdb.path=/prometheus --storage.tsdb.retention.time=400d
    ports: ["127.0.0.1:9090:9090"]
    volumes:
      - ./deploy/prometheus:/etc/prometheus:ro
      - prometheus:/prometheus
    healthcheck:
      <<: *health
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:9090/-/ready"]

  grafana:
    <<: *service
    image: grafana/grafana:12.1.1
    environment:
      GF_SECURITY_ADMIN_PASSWORD: ${GRAFANA_PASSWORD:?make .env as docs/operating.md shows}
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_ANALYTICS_CHECK_FOR_UPDATES: "false"
    ports: ["127.0.0.1:3000:3000"]
    volumes:
      - ./deploy/grafana/provisioning:/etc/grafana/provisioning:ro
      - ./deploy/grafana/dashboards:/etc/grafana/dashboards:ro
      - grafana:/var/lib/grafana
    depends_on: [prometheus]
    healthcheck:
      <<: *health
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:3000/api/health"]

  # Sends a simulated program through the stack, and ends. Not for one that holds real people.
  demo:
    <<: *weighpoint
    profiles: [demo]
    restart: "no"
    environment: *settings
    command:
      - sh
      - -c
      - weighpoint simulate --participants 1000 --out /tmp/demo.jsonl && weighpoint send /tmp/demo.jsonl

volumes:
  kafka:
  redis:
  postgres:
  weighpoint:
  models:
  prometheus:
  grafana:
