# Apache Kafka, Redis and one worker, reachable from this machine only. See docs/deploying.md.
name: freshet

services:
  kafka:
    image: &kafka-image apache/kafka:4.1.0
    restart: unless-stopped
    ports: ["127.0.0.1:9092:9092"]
    volumes: ["kafka:/var/lib/kafka/data"]
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@kafka:9093
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      # Containers use kafka:19092, and programs on the host 127.0.0.1:9092.
      KAFKA_LISTENERS: INTERNAL://:19092,HOST://:9092,CONTROLLER://:9093
      KAFKA_ADVERTISED_LISTENERS: INTERNAL://kafka:19092,HOST://127.0.0.1:9092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: INTERNAL:PLAINTEXT,HOST:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_INTER_BROKER_LISTENER_NAME: INTERNAL
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
      KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS: 0
      # A mistyped topic should be an error, not a new topic that nobody reads.
      KAFKA_AUTO_CREATE_TOPICS_ENABLE: "false"
    healthcheck:
      test: [CMD, /opt/kafka/bin/kafka-broker-api-versions.sh, --bootstrap-server, "kafka:19092"]
      interval: 15s
      timeout: 15s
      start_period: 1m

  topic:
    image: *kafka-image
    depends_on:
      kafka: {condition: service_healthy}
    entrypoint: [/opt/kafka/bin/kafka-topics.sh]
    command: --bootstrap-server kafka:19092 --create --if-not-exists --topic events --partitions 12

  redis:
    image: redis:7.4-alpine
    restart: unless-stopped
    ports: ["127.0.0.1:6379:6379"]
    volumes: ["redis:/data"]
    # Redis holds the model and its offsets, so it must keep them and never evict them.
    command: redis-server --appendonly yes --maxmemory-policy noeviction
    healthcheck:
      test: [CMD-SHELL, "redis-cli ping | grep -q PONG"]
      interval: 5s
      timeout: 3s
      start_period: 1m

  freshet:
    build: .
    restart: unless-stopped
    depends_on:
      topic: {condition: service_completed_successfully}
      redis: {condition: service_healthy}
    ports: ["127.0.0.1:8080:8080"]
    environment:
      FRESHET_BROKERS: kafka:19092
      FRESHET_TOPICS: events
      FRESHET_REDIS: redis://redis:6379
      FRESHET_HTTP: 0.0.0.0:8080
      # Without a token, HTTP serves only /healthz, /readyz and /metrics.
      FRESHET_HTTP_TOKEN: ${FRESHET_HTTP_TOKEN:-}
      FRESHET_HTTP_HEALTH_ONLY: "true"
    stop_grace_period: 1m # for the last checkpoint
    healthcheck:
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:8080/readyz"]
      interval: 5s
      timeout: 3s
      start_period: 2m

volumes:
  kafka:
  redis:
