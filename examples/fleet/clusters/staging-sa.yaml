apiVersion: hyve.io/v1alpha1
kind: ClusterDefinition
metadata:
  name: staging-sa
  labels: { tier: staging }
spec:
  driver: { source: ./modules/namespace }
  region: sa
  profiles: [staging]
  resources:
    - { name: monitoring, delete: true } # leaves the inherited entry out
