apiVersion: hyve.io/v1alpha1
kind: ClusterDefinition
metadata:
  name: prod-sa
  labels: { tier: prod }
spec:
  driver: { source: ./modules/namespace }
  region: sa
  profiles: [prod]
