# Apply this once to each namespace that runs the Jobs of `agtsbx export k8s`, some time before the first of them.
#
# Each Job comes with a NetworkPolicy of its own, but its pod can start before the network plugin enforces that. This
# policy is in force by then, so the pod starts with no network, and the Job's policy adds what is allowed.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: agtsbx-isolate-jobs
spec:
  podSelector:
    matchExpressions:
      - {key: agtsbx/run, operator: Exists}
  policyTypes: [Ingress, Egress]
