apiVersion: hyve.io/v1alpha1
kind: Profile
metadata: { name: dev }
spec:
  profiles: [baseline]
  vars:
    ingress_version: 1.1.0
  resources:
    - { name: monitoring, delete: true } # for the whole tier
