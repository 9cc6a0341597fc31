apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}
data:
  external-labels: {{ toJson .Values.externalLabels | quote }}
