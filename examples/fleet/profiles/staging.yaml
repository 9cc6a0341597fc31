apiVersion: hyve.io/v1alpha1
kind: Profile
metadata: { name: staging }
spec:
  profiles: [baseline]
  vars:
    ingress_version: 1.1.0
    replicas: 2
