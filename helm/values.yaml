# docs/deploy.md goes through these.

# Whole references. `npm run images` writes the four into images.yaml.
images:
  controlPlane: ""
  runner: ""
  toolbox: ""
  sandbox: ""
  pullPolicy: IfNotPresent
  # Names. Each must exist both in the release's namespace and in the runners'.
  pullSecrets: []

database:
  # A Secret with the key DATABASE_URL.
  existingSecret: ""
  # Or the URL itself, which Helm then stores with the release.
  url: ""

s3:
  bucket: ""
  prefix: ""
  region: us-east-1
  # For a store other than Amazon's.
  endpoint: ""
  # A Secret with AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY. Without one, the pod's workload identity is used.
  existingSecret: ""

tokens:
  # A Secret with AGENT_ADMIN_TOKEN, AGENT_RUNNER_TOKEN and AGENT_SECRET_KEYS. The runners' namespace needs one of the
  # same name, with only AGENT_RUNNER_TOKEN. Without it, the chart makes both, once.
  existingSecret: ""

# The control plane's config.yaml: see docs/config.md.
config: {}

# An OTLP collector, such as http://collector.monitoring:4318.
otlpEndpoint: ""

# See docs/monitoring.md.
monitoring:
  # A PodMonitor and the alert rules, for the Prometheus Operator.
  prometheusOperator: false
  # The dashboard, as a ConfigMap that Grafana's sidecar finds.
  dashboard: false
  # For the selectors of your Prometheus.
  labels: {}

controlPlane:
  replicas: 2
  serviceAccountAnnotations: {}
  # Secrets whose keys become variables, such as OPENAI_API_KEY.
  envSecrets: []
  env: {}
  resources:
    requests: { cpu: 250m, memory: 256Mi }
    limits: { memory: 1Gi }
  podLabels: {}
  podAnnotations: {}
  nodeSelector: {}
  tolerations: []
  affinity: {}
  priorityClassName: ""
  volumes: []
  volumeMounts: []

runner:
  # Whoever may create pods in a namespace can read its secrets, so runners and their sandboxes get one of their own.
  # By default it is the release's, followed by "-runners".
  namespace: ""
  createNamespace: true
  replicas: 2
  # Jobs that each runs at once.
  slots: 4
  # For placing jobs.
  labels: []
  # The runners' config.yaml. The chart adds its `kubernetes` section.
  config: {}
  autoscaling:
    enabled: false
    minReplicas: 1
    maxReplicas: 10
    # With an address, KEDA asks this Prometheus. Without, an adapter must serve the metrics: see docs/deploy.md.
    prometheusAddress: ""
  envSecrets: []
  env: {}
  resources:
    requests: { cpu: 250m, memory: 256Mi }
    limits: { memory: 2Gi }
  podLabels: {}
  podAnnotations: {}
  nodeSelector: {}
  tolerations: []
  affinity: {}
  priorityClassName: ""
  volumes: []
  volumeMounts: []

# The pods that runners make: see docs/kubernetes.md. Their limits are `sandbox` in `config`.
sandbox:
  # "filter" on a cluster that ignores NetworkPolicies.
  isolation: policy
  # "open" accepts a policy that still lets a sandbox reach its own node.
  ownNode: closed
  isolationSeconds: 30
  startSeconds: 300
  idlePods: 4
  sparePods: 2
  requests: { cpu: 100m, memory: 128Mi }
  runtimeClassName: ""
  podLabels: {}
  podAnnotations: {}
  nodeSelector: {}
  tolerations: []
  affinity: {}
  priorityClassName: ""

ingress:
  # Empty for no Ingress.
  host: ""
  className: ""
  # Empty if TLS ends before the ingress controller.
  tlsSecret: ""
  # Events are streamed, claims wait, and uploads have no fixed size. Other controllers need their own forms of these.
  annotations:
    nginx.ingress.kubernetes.io/proxy-buffering: "off"
    nginx.ingress.kubernetes.io/proxy-request-buffering: "off"
    nginx.ingress.kubernetes.io/proxy-body-size: "0"
    nginx.ingress.kubernetes.io/proxy-read-timeout: "3600"
    nginx.ingress.kubernetes.io/proxy-send-timeout: "3600"
