# `kafka.bootstrapServers` and the contracts are required. docs/deploying.md has examples.

image:
  # No image is published: build the Dockerfile, and name yours here.
  repository: kafka-contract-gateway
  tag: "" # The chart's appVersion, if empty.
  digest: "" # sha256:..., used instead of the tag.
  pullPolicy: IfNotPresent
imagePullSecrets: [] # [{name: ...}]

contracts:
  # Contracts and the files that they name, as {path: text}. Keep the paths of your repository, and
  # `schemaFile: ../avro/orders.avsc` finds its file.
  files: {}
  # Or a ConfigMap of your own. Its keys cannot hold `/`, so `items` gives each a path.
  existingConfigMap: ""
  items: [] # [{key: orders.avsc, path: avro/orders.avsc}]; if empty, all keys go in one folder.

kafka:
  bootstrapServers: ""
  properties: {} # librdkafka's, such as {security.protocol: SASL_SSL}. Secrets are refused here.
  secretProperties: {} # From a Secret: {sasl.password: {name: kafka-user, key: password}}
  secretFiles: {} # Set to the path of a Secret's file: {ssl.ca.location: {name: kafka-ca, key: ca.crt}}

registry:
  url: ""
  grace: 10s # How long a new schema may take to reach the replica that the gateway asks.
  properties: {} # username, timeout, bearer.auth.*
  secretProperties: {} # username, password, token, key.password, bearer.auth.client.secret
  secretFiles: {} # ca, certificate, key; and password.file, token.file or bearer.auth.client.secret.file, which may rotate

# The flags of `gateway run`.
group: gateway
mode: "" # enforce, warn or observe overrides the contracts.
start: ""
delivery: exactly-once
workers: 1
stateMemory: 256Mi # The memory limit must hold 4/3 of this, and 256Mi for each worker.
keepGoing: true # A contract that cannot start raises an alert, and the others run.
createTopics: false
mirrorSubjects: false
skipLostOffsets: false
logLevel: info
max: {} # {record_bytes: 4194304}

metrics:
  host: 0.0.0.0 # `::` where pods have IPv6 addresses.
  port: 9464

# The container, in the Deployment and as a sidecar.
resources:
  requests: {cpu: 250m, memory: 640Mi}
  limits: {memory: 640Mi}
securityContext:
  runAsNonRoot: true
  runAsUser: 10001 # On OpenShift, set both to null.
  runAsGroup: 10001
  readOnlyRootFilesystem: true
  allowPrivilegeEscalation: false
  capabilities: {drop: [ALL]}
  seccompProfile: {type: RuntimeDefault}
extraEnv: []
extraVolumes: []
extraVolumeMounts: []

# The chart's own pods: the Deployment's and the audits'.
pod:
  labels: {}
  annotations: {}
  serviceAccountName: "" # Its token is never mounted.
  priorityClassName: ""
  nodeSelector: {}
  tolerations: []
  affinity: {}
  topologySpreadConstraints: []

# For workload identity. It is named `pod.serviceAccountName`, or else after the release.
serviceAccount:
  create: false
  annotations: {} # {eks.amazonaws.com/role-arn: ...}

deployment:
  enabled: true # false where the gateway is a sidecar.
  replicas: 2
  terminationGracePeriodSeconds: 45 # The gateway drains for up to 20 s.

podDisruptionBudget:
  enabled: true
  maxUnavailable: 1

networkPolicy:
  enabled: false
  metricsFrom: [{podSelector: {}}] # Who may scrape; by default, pods of this namespace.
  egress: [] # Rules for the brokers and the registry. DNS is allowed.

serviceMonitor:
  enabled: false
  labels: {}
  interval: 30s # The alerts need 1m or less.

prometheusRule:
  enabled: false
  labels: {}
  platformTeam: platform
  runbookUrl: docs/alerts.md
  contractRules: "" # What `gateway alerts --only-contracts` prints.

dashboard:
  enabled: false
  labels: {grafana_dashboard: "1"}
  annotations: {}

keda:
  enabled: false
  minReplicas: 2
  maxReplicas: 6
  lagThreshold: 50000 # Waiting records for each replica.
  authenticationRef: {} # {name: ...} of your TriggerAuthentication.
  triggerMetadata: {} # More settings of KEDA's Kafka scaler, such as {sasl: scram_sha512, tls: enable}.
  streams: [] # [{topic, rawTopic, mode}]; read from `contracts.files` if empty.

audit:
  # A CronJob of `gateway audit` for each name:
  # {daily: {schedule: "0 3 * * *", contract: contracts/orders.odcs.yaml, args: [--since, 24h]}}
  jobs: {}
  resources:
    requests: {cpu: 500m, memory: 2Gi}
    limits: {memory: 2Gi}
  scratchSize: 10Gi # For the decoded records, and what DuckDB spills.

nameOverride: ""
fullnameOverride: ""
