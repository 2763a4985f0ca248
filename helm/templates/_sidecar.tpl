{{/*
The gateway in another chart's pod. Pass each template this chart's context: `.Subcharts.<alias>`.
These three names are public; the chart's other templates are not.
*/}}

{{/*
An item of `initContainers`. It has no readiness probe, which would take the app out of service, and no
startup probe, which would hold the app's start.
*/}}
{{- define "kafka-contract-gateway.sidecar" -}}
- name: {{ include "kafka-contract-gateway.name" . }}
  restartPolicy: Always
  {{- include "kafka-contract-gateway.container" . | nindent 2 }}
  volumeMounts:
    {{- include "kafka-contract-gateway.volumeMounts" . | nindent 4 }}
    {{- /* Kubernetes gives the pod's token to each container that has nothing mounted here. */}}
    - name: {{ include "kafka-contract-gateway.fullname" . }}-no-token
      mountPath: /var/run/secrets/kubernetes.io/serviceaccount
      readOnly: true
{{- end -}}

{{/* Items of `volumes`. */}}
{{- define "kafka-contract-gateway.sidecar.volumes" -}}
{{ include "kafka-contract-gateway.volumes" (dict "root" . "scratchSize" "256Mi") }}
- name: {{ include "kafka-contract-gateway.fullname" . }}-no-token
  emptyDir: {}
{{- end -}}

{{/* Pod labels, by which the ServiceMonitor finds the sidecar. */}}
{{- define "kafka-contract-gateway.sidecar.labels" -}}
{{ include "kafka-contract-gateway.metricsLabel" . }}
{{- end -}}
