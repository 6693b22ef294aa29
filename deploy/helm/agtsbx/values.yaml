# Build docker/Dockerfile, and push it to a registry of your own.
image: agtsbx:0.1.0
imagePullSecrets: []

# native: each run gets namespaces. The pod then needs a user namespace, an unmasked /proc and the profiles
#   below, so its Kubernetes namespace has to be at the privileged Pod Security level.
# landlock: fits the restricted level, and is weaker; docs/hosts.md lists what it does not hold.
backend: native

# For native. The runtime's default profiles refuse user namespaces and mounts. A Localhost profile that
# allows those is tighter than these.
native:
  seccompProfile: {type: Unconfined}
  appArmorProfile: {type: Unconfined}

# Tokens, scores, quotas, quarantines, approvals and the audit chain are each pod's own. More replicas are
# thus separate servers, and are refused unless independentReplicas says that this is meant.
replicas: 1
independentReplicas: false

# As in agtsbx-config(5).
config: {}
# More options of `agtsbx serve`, such as [--risk-level, medium].
extraArgs: []
# How long runs get to end when the pod stops.
drainSeconds: 25

# For the state and the logs. SQLite needs a block device or a local disk, not NFS.
storage:
  size: 5Gi
  className: ""

# For all runs together. At the pod's memory limit, the kernel may end the server too.
resources:
  requests: {cpu: 250m, memory: 512Mi}
  limits: {memory: 2Gi}
podAnnotations: {}
nodeSelector: {}
