# The example contracts on one machine, without security: `docker compose up --build`.
name: kafka-contract-gateway

x-gateway: &gateway
  build: .
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

services:
  kafka:
    image: apache/kafka:4.1.0
    ports: ["127.0.0.1:19092:19092"]
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LISTENERS: INSIDE://:9092,HOST://:19092,CONTROLLER://:9093
      KAFKA_ADVERTISED_LISTENERS: INSIDE://kafka:9092,HOST://127.0.0.1:19092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: INSIDE:PLAINTEXT,HOST:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_INTER_BROKER_LISTENER_NAME: INSIDE
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
      # One broker cannot meet the defaults, and exactly-once delivery needs the transaction log.
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
      KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS: 0
      KAFKA_NUM_PARTITIONS: 3
    healthcheck:
      test: [CMD, /opt/kafka/bin/kafka-broker-api-versions.sh, --bootstrap-server, "localhost:9092"]
      interval: 10s
      timeout: 20s
      retries: 12

  registry:
    image: confluentinc/cp-schema-registry:8.0.0
    ports: ["127.0.0.1:8081:8081"]
    depends_on:
      kafka: {condition: service_healthy}
    environment:
      SCHEMA_REGISTRY_HOST_NAME: registry
      SCHEMA_REGISTRY_LISTENERS: http://0.0.0.0:8081
      SCHEMA_REGISTRY_KAFKASTORE_BOOTSTRAP_SERVERS: PLAINTEXT://kafka:9092
    healthcheck:
      test: [CMD, bash, -c, ": < /dev/tcp/127.0.0.1/8081"]
      interval: 5s
      retries: 24

  gateway:
    <<: *gateway
    command: [run, /etc/gateway/files/contracts, --create-topics, --mirror-subjects]
    ports: ["127.0.0.1:9464:9464"]
    depends_on:
      registry: {condition: service_healthy}
    environment:
      GATEWAY_BOOTSTRAP_SERVERS: kafka:9092
      GATEWAY_REGISTRY: http://registry:8081
    volumes:
      - ./contracts:/etc/gateway/files/contracts:ro
      - ./avro:/etc/gateway/files/avro:ro
      - ./proto:/etc/gateway/files/proto:ro
    tmpfs: [/tmp]
    stop_grace_period: 45s
    restart: on-failure

  rules:
    <<: *gateway
    entrypoint: [sh, -c, "gateway alerts /etc/gateway/files/contracts > /tmp/gateway.rules.yml"]
    volumes:
      - ./contracts:/etc/gateway/files/contracts:ro
      # A new volume takes the permissions of its mount point, and the image's user may write only here.
      - rules:/tmp

  prometheus:
    image: prom/prometheus:v3.5.0
    command:
      - --config.file=/etc/prometheus/gateway.yml
      - --storage.tsdb.path=/prometheus
      - --storage.tsdb.retention.time=35d
    ports: ["127.0.0.1:9090:9090"]
    depends_on:
      rules: {condition: service_completed_successfully}
    configs:
      - {source: prometheus, target: /etc/prometheus/gateway.yml}
    volumes:
      - rules:/rules:ro

volumes:
  rules:

configs:
  prometheus:
    content: |
      rule_files: [/rules/*.yml]
      scrape_configs:
        - job_name: gateway
          scrape_interval: 15s
          static_configs:
            - targets: ["gateway:9464"]
