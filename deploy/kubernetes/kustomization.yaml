# Make the Secret first: see docs/deployment.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization

resources:
  - deployment.yaml
  - service.yaml
  - disruption-budget.yaml

images:
  - name: connect-relay
    newName: registry.example.com/connect-relay
    newTag: dev

# A change here renames the ConfigMap, which rolls the pods.
configMapGenerator:
  - name: connect-relay
    literals:
      - RELAY_PUBLIC_URL=https://relay.example.com
      - RELAY_ALERT_TO=oncall@example.com
      - RELAY_ALERT_FROM=relay@example.com
      - RELAY_METRICS_LISTEN=:9464
