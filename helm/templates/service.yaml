apiVersion: v1
kind: Service
metadata:
  {{- $labels := include "kafka-contract-gateway.metricsLabel" . | fromYaml }}
  {{- include "kafka-contract-gateway.metadata" (dict "root" . "labels" $labels) | nindent 2 }}
spec:
  clusterIP: None
  {{- /* The metrics of a pod that is not ready say why. */}}
  publishNotReadyAddresses: true
  selector:
    {{- toYaml $labels | nindent 4 }}
  ports:
    {{- /* By number, since older Kubernetes versions do not look up a sidecar's port names. */}}
    - name: metrics
      port: {{ .Values.metrics.port }}
      targetPort: {{ .Values.metrics.port }}
