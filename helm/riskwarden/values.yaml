# Build the image from deploy/Dockerfile and push it to your own registry.
image:
  repository: riskwarden
  tag: "" # Empty: the chart's appVersion.
  pullPolicy: IfNotPresent
imagePullSecrets: []
fullnameOverride: ""

kafka:
  # HOST:PORT, with commas between several. Empty: the embedded log, on a volume.
  # Topics, TLS and SASL are set under config.kafka.
  brokers: ""
# More than 1 needs Kafka.
replicas: 1

# The embedded log's volume. A claim that the chart made outlives `helm uninstall`.
persistence:
  existingClaim: ""
  storageClass: "" # Empty: the cluster's default.
  size: 10Gi

# The agent's configuration file. It goes into a ConfigMap, so write secrets as ${NAME} or ${file:PATH}.
config: {}

# The token that everything but probes and signed webhooks needs.
token:
  # Empty: the chart makes one and keeps it across upgrades. Set it where `helm template` renders the
  # chart (Argo CD), which would make a new token each time.
  existingSecret: ""
  key: token
# Existing Secrets whose keys become environment variables, for ${NAME}.
envSecrets: []
# Existing Secrets, each mounted at /var/run/riskwarden/SECRET/, for ${file:PATH} and certificates.
fileSecrets: []
# More environment variables, as in a pod's spec.
env: []

models:
  # A volume of your own models. With retraining or several nodes it must be ReadWriteMany.
  existingClaim: ""

# Imports the tracker's history and trains your own success model into models.existingClaim.
retraining:
  enabled: false
  schedule: "0 3 * * 0"
  # The arguments of `riskwarden import`, without --config and --out.
  importArguments: []
  # The Dockerfile's `trainer` target.
  image:
    repository: riskwarden-trainer
    tag: ""
    pullPolicy: IfNotPresent
  resources:
    requests: {cpu: "1", memory: 1Gi}
    limits: {memory: 4Gi}

# The family of the pods' own addresses, at which replicas reach each other.
ipFamily: IPv4
service:
  type: ClusterIP
  port: 9464
  annotations: {}
ingress:
  enabled: false
  className: ""
  host: ""
  # [/hooks] exposes the trackers' webhooks alone.
  paths: [/]
  tlsSecret: ""
  annotations: {}

resources:
  requests: {cpu: 250m, memory: 512Mi}
  limits: {memory: 4Gi}
# How long a pod may take to start before it is restarted.
startupSeconds: 600
podDisruptionBudget:
  # Made only for more than one replica.
  enabled: true
  maxUnavailable: 1
podSecurityContext:
  runAsNonRoot: true
  runAsUser: 10001
  runAsGroup: 10001
  fsGroup: 10001
  seccompProfile: {type: RuntimeDefault}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
podLabels: {}
podAnnotations: {}
nodeSelector: {}
tolerations: []
affinity: {}

# These two need the Prometheus Operator. `labels` are those by which your Prometheus selects them.
serviceMonitor:
  enabled: false
  labels: {}
  interval: 30s
  scrapeTimeout: 20s
prometheusRule:
  enabled: false
  labels: {}
  # The job that scrapes the agent. Empty: NAMESPACE/NAME, as the ServiceMonitor calls it.
  job: ""
  # The agent's page, to which alerts link. Empty: config.http.public_url, the ingress, or localhost.
  pageUrl: ""
  # Where you publish docs/runbook.md. Empty: the agent's copy, which is away while the agent is down.
  runbookUrl: ""
  # Names of alerts to leave out.
  disabled: []
  # They start at the agent's own defaults. deploy/prometheus/rules.yaml is made from these.
  thresholds:
    # A milestone is at risk below this probability, once this share of its time has passed...
    atRiskProbability: 0.3
    minProgress: 0.2
    # ...and stays so until it is back at this one.
    recoveredProbability: 0.5
    # How far P85 may be past the due date, and how long a main line may stay red.
    lateDays: 7
    redHours: 4
    riskLevel: 4
    projectFor: 1h
    disagreementFor: 1d
    silentDays: 5
    lagRecords: 10000
    downFor: 5m
    agentFor: 15m
    # How long a project's last values count after its series end, so that a restart resolves nothing.
    bridge: 15m
    # A pattern of plans that raise no alert. These default conditions say what other alerts already do.
    ignoredPlans: schedule-at-risk|budget-at-risk|tests-red|reliability-worsening|intolerable-risk

# ConfigMaps for the dashboard sidecar of Grafana's chart.
dashboards:
  enabled: false
  namespace: "" # Empty: the release's.
  labels: {grafana_dashboard: "1"}
  annotations: {}
