{{- if (.Values.serviceAccount).create }}
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "kafka-contract-gateway.metadata" (dict "root" . "name" (include "kafka-contract-gateway.serviceAccount" .)) | nindent 2 }}
  {{- with .Values.serviceAccount.annotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
{{- /* A cloud's webhook mounts a token of its own, which is not for the Kubernetes API. */}}
automountServiceAccountToken: false
{{- end }}
