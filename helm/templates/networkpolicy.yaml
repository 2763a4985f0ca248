{{- if .Values.networkPolicy.enabled }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "kafka-contract-gateway.metadata" (dict "root" .) | nindent 2 }}
spec:
  {{- /* Only the chart's own pods: on a sidecar's pod it would cut the app off. */}}
  podSelector:
    matchLabels:
      {{- include "kafka-contract-gateway.selector" . | nindent 6 }}
  policyTypes: [Ingress, Egress]
  {{- /* An empty `from` would admit everyone. */}}
  {{- with .Values.networkPolicy.metricsFrom }}
  ingress:
    - from:
        {{- toYaml . | nindent 8 }}
      ports:
        - {protocol: TCP, port: {{ $.Values.metrics.port }}}
  {{- end }}
  egress:
    - ports:
        - {protocol: UDP, port: 53}
        - {protocol: TCP, port: 53}
    {{- with .Values.networkPolicy.egress }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
{{- end }}
