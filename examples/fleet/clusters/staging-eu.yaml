apiVersion: hyve.io/v1alpha1
kind: ClusterDefinition
metadata:
  name: staging-eu
  labels: { tier: staging }
spec:
  driver: { source: ./modules/namespace }
  region: eu
  profiles: [staging]
