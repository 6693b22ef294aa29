apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ quote .Release.Name }}
  labels: {{ include "agtsbx.labels" . }}
data:
  config.yaml: {{ toYaml .Values.config | quote }}
