apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ .Release.Name }}
spec:
  replicas: {{ .Values.replicas }}
  selector:
    matchLabels: { app: ingress }
  template:
    metadata:
      labels: { app: ingress }
    spec:
      containers:
        - name: ingress
          image: example.com/ingress:{{ .Chart.Version }}
          args: ["--log-level={{ .Values.logLevel }}"]
