apiVersion: hyve.io/v1alpha1
kind: ClusterDefinition
metadata:
  name: dev-us
  labels: { tier: dev }
spec:
  driver: { source: ./modules/namespace }
  region: us
  profiles: [dev]
