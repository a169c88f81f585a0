apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization

resources:
  - api.yaml
  - worker.yaml

images:
  - name: settlement
    newName: registry.example.com/settlement
    newTag: 0.2.0.dev0

# What is not secret. The rest goes in a Secret named settlement: see docs/deployment.md.
configMapGenerator:
  - name: settlement
    literals:
      - SETTLEMENT_TIMEZONE=Asia/Seoul
      - SETTLEMENT_OUTBOX_MODE=relay
