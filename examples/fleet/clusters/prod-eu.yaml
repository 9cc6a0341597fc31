apiVersion: hyve.io/v1alpha1
kind: ClusterDefinition
metadata:
  name: prod-eu
  labels: { tier: prod }
spec:
  driver: { source: ./modules/namespace }
  region: eu
  profiles: [prod]
  vars: { replicas: 5 } # the busiest region
