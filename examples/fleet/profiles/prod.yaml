apiVersion: hyve.io/v1alpha1
kind: Profile
metadata: { name: prod }
spec:
  profiles: [baseline]
  vars:
    ingress_version: 1.0.0
    replicas: 3
    max_pods: 200
