apiVersion: hyve.io/v1alpha1
kind: ClusterDefinition
metadata:
  name: prod-ap
  labels: { tier: prod }
spec:
  driver: { source: ./modules/namespace }
  region: ap
  profiles: [prod]
