apiVersion: hyve.io/v1alpha1
kind: ClusterDefinition
metadata:
  name: staging-ap
  labels: { tier: staging }
spec:
  driver: { source: ./modules/namespace }
  region: ap
  profiles: [staging]
