# The whole system on one host. Passwords go in .env, and settings in settlement.env: see docs/deployment.md.

x-settlement: &settlement
  build: .
  init: true
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  env_file: [settlement.env]
  environment:
    SETTLEMENT_DATABASE_URL: postgresql://settlement@postgres/settlement
    PGPASSWORD: ${DATABASE_PASSWORD:?set it in .env}
    SETTLEMENT_KAFKA_BOOTSTRAP_SERVERS: kafka:9092
    SETTLEMENT_OUTBOX_MODE: debezium
    SETTLEMENT_SCHEMA_REGISTRY_URL: http://registry:8080/apis/ccompat/v7

x-server: &server
  <<: *settlement
  restart: unless-stopped
  depends_on:
    migrate: { condition: service_completed_successfully }
  healthcheck:
    test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8000/readyz')"]
    interval: 10s
    start_period: 30s

services:
  api:
    <<: *server
    command: [api, --host, 0.0.0.0, --port, "8000"]
    stop_grace_period: 45s
    ports: ["127.0.0.1:8000:8000"]

  worker:
    <<: *server
    command: [worker, all, --host, 0.0.0.0, --port, "8000"]
    stop_grace_period: 3m

  migrate:
    <<: *settlement
    command: [migrate]
    depends_on:
      postgres: { condition: service_healthy }
      kafka: { condition: service_healthy }

  schemas:
    <<: *settlement
    command: [schemas, register]
    restart: on-failure:20
    depends_on: [registry]

  postgres:
    image: postgres:17
    restart: unless-stopped
    command:
      - postgres
      - --wal_level=logical
      # Past the limit Postgres gives up the slot, not the disk. The relay then resends what was missed.
      - --max_slot_wal_keep_size=20GB
      - --max_connections=200
      # Random order ids touch pages all over four indexes: see docs/performance.md.
      - --shared_buffers=${POSTGRES_SHARED_BUFFERS:-512MB}
      - --max_wal_size=4GB
      - --checkpoint_timeout=15min
    shm_size: 1gb
    stop_grace_period: 1m
    environment:
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
      DATABASE_PASSWORD: ${DATABASE_PASSWORD:?set it in .env}
    volumes:
      - postgres:/var/lib/postgresql/data
      - ./deploy/postgres/init.sql:/docker-entrypoint-initdb.d/init.sql:ro
    healthcheck:
      test: [CMD, pg_isready, -h, 127.0.0.1, -U, postgres]
      interval: 2s
      retries: 60

  kafka:
    image: apache/kafka:4.3.2
    restart: unless-stopped
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LISTENERS: PLAINTEXT://:9092,CONTROLLER://:9093
      KAFKA_ADVERTISED_LISTENERS: PLAINTEXT://kafka:9092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@kafka:9093
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      KAFKA_AUTO_CREATE_TOPICS_ENABLE: "false"
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
      # With no replica, an acknowledged message must be on disk.
      KAFKA_LOG_FLUSH_INTERVAL_MESSAGES: 1
    volumes: ["kafka:/var/lib/kafka/data"]
    healthcheck:
      test: [CMD, /opt/kafka/bin/kafka-topics.sh, --bootstrap-server, "kafka:9092", --list]
      interval: 30s
      timeout: 20s
      start_period: 1m

  # Its REST API asks for no password, so it is not published.
  connect:
    image: &connect quay.io/debezium/connect:3.6
    restart: unless-stopped
    environment:
      BOOTSTRAP_SERVERS: kafka:9092
      GROUP_ID: connect
      CONFIG_STORAGE_TOPIC: connect.configs
      OFFSET_STORAGE_TOPIC: connect.offsets
      STATUS_STORAGE_TOPIC: connect.statuses
      OFFSET_FLUSH_INTERVAL_MS: 5000
      CONNECT_CONFIG_PROVIDERS: env
      CONNECT_CONFIG_PROVIDERS_ENV_CLASS: org.apache.kafka.common.config.provider.EnvVarConfigProvider
      CONNECT_CONFIG_PROVIDERS_ENV_PARAM_ALLOWLIST_PATTERN: DEBEZIUM_PASSWORD
      DEBEZIUM_PASSWORD: ${DEBEZIUM_PASSWORD:?set it in .env}
    depends_on:
      kafka: { condition: service_healthy }
    healthcheck:
      test: [CMD, curl, -fs, "http://connect:8083/connectors"]
      interval: 5s
      retries: 60

  debezium-role:
    image: postgres:17
    command: [psql, -v, ON_ERROR_STOP=1, -f, /role.sql, "postgresql://postgres@postgres/settlement"]
    environment:
      PGPASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
      DEBEZIUM_PASSWORD: ${DEBEZIUM_PASSWORD:?set it in .env}
    volumes: ["./deploy/debezium/role.sql:/role.sql:ro"]
    depends_on:
      migrate: { condition: service_completed_successfully }

  debezium-connector:
    image: *connect
    entrypoint:
      - sh
      - -c
      - >-
        curl -fs http://connect:8083/connectors/settlement-outbox ||
        curl -fsS -H 'Content-Type: application/json' -d @/connector.json http://connect:8083/connectors
    restart: on-failure:20
    volumes: ["./deploy/debezium/connector.json:/connector.json:ro"]
    depends_on:
      connect: { condition: service_healthy }
      debezium-role: { condition: service_completed_successfully }

  # It keeps schemas in memory: `docker compose up` registers them again.
  registry:
    image: apicurio/apicurio-registry:3.0.6
    restart: unless-stopped
    ports: ["127.0.0.1:8081:8080"]

  prometheus:
    image: prom/prometheus:v3.5.0
    restart: unless-stopped
    volumes:
      - prometheus:/prometheus
      - ./deploy/prometheus:/etc/prometheus:ro
    ports: ["127.0.0.1:9090:9090"]

  grafana:
    image: grafana/grafana:12.1.0
    restart: unless-stopped
    environment:
      GF_SECURITY_ADMIN_PASSWORD: ${GRAFANA_PASSWORD:?set it in .env}
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /dashboards/settlement.json
    volumes:
      - grafana:/var/lib/grafana
      - ./deploy/grafana/datasources.yml:/etc/grafana/provisioning/datasources/settlement.yml:ro
      - ./deploy/grafana/dashboards.yml:/etc/grafana/provisioning/dashboards/settlement.yml:ro
      - ./deploy/grafana/settlement.json:/dashboards/settlement.json:ro
    ports: ["127.0.0.1:3000:3000"]

volumes:
  postgres:
  kafka:
  prometheus:
  grafana:
