apiVersion: hyve.io/v1alpha1
kind: ClusterDefinition
metadata:
  name: prod-us
  labels: { tier: prod }
spec:
  driver: { source: ./modules/namespace }
  region: us
  profiles: [prod]
  resources:
    - name: dns # changes one value of the inherited entry
      helm: { values: { zone: us.example.net } }
