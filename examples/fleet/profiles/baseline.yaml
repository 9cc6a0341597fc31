apiVersion: hyve.io/v1alpha1
kind: Profile
metadata: { name: baseline }
spec:
  vars: { replicas: 1, max_pods: 20 }
  envFrom:
    - sops: ./secrets/${labels.tier}.yaml
  resources:
    - name: quota
      source: ./manifests/quota.yaml
      values: { MAX_PODS: "${vars.max_pods}" }
    - name: network-policy
      source: ./manifests/network-policy.yaml
    - name: readers
      source: ./manifests/readers.yaml
      values: { GROUP: "${labels.tier}-readers" }
    - name: api-token
      secret: { keys: [API_TOKEN] }
    - name: ingress
      helm:
        chart: ./charts/ingress-${vars.ingress_version}
        valuesFiles: ["./values/ingress-${labels.tier}.yaml"]
        values:
          replicas: ${vars.replicas}
    - name: dns
      helm:
        chart: ./charts/dns
        values:
          zone: ${cluster.region}.${labels.tier}.example.com
          role: ${outputs.HYVE_DNS_ROLE}
    - name: monitoring
      helm:
        chart: ./charts/monitoring
        values:
          externalLabels: { cluster: "${cluster.name}", tier: "${labels.tier}" }
