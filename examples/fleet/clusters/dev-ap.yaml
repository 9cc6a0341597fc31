apiVersion: hyve.io/v1alpha1
kind: ClusterDefinition
metadata:
  name: dev-ap
  labels: { tier: dev }
spec:
  driver: { source: ./modules/namespace }
  region: ap
  profiles: [dev]
