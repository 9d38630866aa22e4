apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: connect-relay
  labels:
    app.kubernetes.io/name: connect-relay
spec:
  maxUnavailable: 1
  # With the database away no pod is ready, which must not block a node's drain.
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: connect-relay
