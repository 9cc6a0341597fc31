apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: from-ingress-only
spec:
  podSelector:
    matchExpressions: [{ key: app, operator: NotIn, values: [ingress] }]
  ingress:
    - from:
        - podSelector: { matchLabels: { app: ingress } }
