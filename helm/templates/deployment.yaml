{{- if .Values.deployment.enabled }}
{{- $selector := include "kafka-contract-gateway.gatewaySelector" . }}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "kafka-contract-gateway.metadata" (dict "root" .) | nindent 2 }}
spec:
  {{- if not .Values.keda.enabled }}
  replicas: {{ .Values.deployment.replicas }}
  {{- end }}
  {{- /* A pod that cannot start replaces no working one. */}}
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  selector:
    matchLabels:
      {{- $selector | nindent 6 }}
  template:
    {{- $labels := print $selector "\n" (include "kafka-contract-gateway.metricsLabel" .) }}
    {{- include "kafka-contract-gateway.pod" (dict "root" . "selector" $labels) | nindent 4 }}
      terminationGracePeriodSeconds: {{ .Values.deployment.terminationGracePeriodSeconds }}
      containers:
        - name: gateway
          {{- include "kafka-contract-gateway.container" . | nindent 10 }}
          startupProbe:
            httpGet: {path: /healthz, port: {{ .Values.metrics.port }}}
            periodSeconds: 2
            timeoutSeconds: 2
            failureThreshold: 90
          readinessProbe:
            httpGet: {path: /readyz, port: {{ .Values.metrics.port }}}
            periodSeconds: 5
            timeoutSeconds: 5
          volumeMounts:
            {{- include "kafka-contract-gateway.volumeMounts" . | nindent 12 }}
      volumes:
        {{- include "kafka-contract-gateway.volumes" (dict "root" . "scratchSize" "256Mi") | nindent 8 }}
{{- end }}
