apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ .Release.Name }}
  annotations:
    example.com/role: {{ required "role is required" .Values.role | quote }}
    example.com/zone: {{ required "zone is required" .Values.zone | quote }}
