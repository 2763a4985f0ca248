{{- if .Values.dashboard.enabled }}
apiVersion: v1
kind: ConfigMap
metadata:
  {{- $name := printf "%s-dashboard" (include "kafka-contract-gateway.fullname" .) }}
  {{- include "kafka-contract-gateway.metadata" (dict "root" . "name" $name "labels" .Values.dashboard.labels) | nindent 2 }}
  {{- with .Values.dashboard.annotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
data:
  kafka-contract-gateway.json: |
    {{- .Files.Get "generated/dashboard.json" | trim | nindent 4 }}
{{- end }}
