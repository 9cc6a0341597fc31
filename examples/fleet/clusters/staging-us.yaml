apiVersion: hyve.io/v1alpha1
kind: ClusterDefinition
metadata:
  name: staging-us
  labels: { tier: staging }
spec:
  driver: { source: ./modules/namespace }
  region: us
  profiles: [staging]
