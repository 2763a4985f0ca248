{{/* As a dependency, the chart's name is its alias, which may have capitals. */}}
{{- define "kafka-contract-gateway.name" -}}
{{- .Values.nameOverride | default (kebabcase .Chart.Name) -}}
{{- end -}}

{{/* Takes a name and the length it may have. The hash keeps long names apart. */}}
{{- define "kafka-contract-gateway.shortened" -}}
{{- if le (len .name) .length -}}
{{- .name -}}
{{- else -}}
{{- trunc (sub .length 7 | int) .name | trimSuffix "-" }}-{{ sha256sum .name | trunc 6 -}}
{{- end -}}
{{- end -}}

{{/* Short enough for the suffixes of volumes and ConfigMaps. */}}
{{- define "kafka-contract-gateway.fullname" -}}
{{- $chart := include "kafka-contract-gateway.name" . -}}
{{- $release := .Release.Name | replace "." "-" -}}
{{- $name := eq $chart $release | ternary $release (printf "%s-%s" $release $chart) -}}
{{- include "kafka-contract-gateway.shortened" (dict "name" (.Values.fullnameOverride | default $name) "length" 53) -}}
{{- end -}}

{{/* Empty for the namespace's default. */}}
{{- define "kafka-contract-gateway.serviceAccount" -}}
{{- $own := (.Values.serviceAccount).create | default false | ternary (include "kafka-contract-gateway.fullname" .) "" -}}
{{- .Values.pod.serviceAccountName | default $own -}}
{{- end -}}

{{- define "kafka-contract-gateway.selector" -}}
app.kubernetes.io/name: {{ include "kafka-contract-gateway.name" . | quote }}
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end -}}

{{- define "kafka-contract-gateway.gatewaySelector" -}}
{{ include "kafka-contract-gateway.selector" . }}
app.kubernetes.io/component: gateway
{{- end -}}

{{/* On every pod that runs this gateway, ours or not. The metrics Service selects by it. */}}
{{- define "kafka-contract-gateway.metricsLabel" -}}
kafka-contract-gateway/metrics: {{ include "kafka-contract-gateway.fullname" . | quote }}
{{- end -}}

{{- define "kafka-contract-gateway.labels" -}}
{{ include "kafka-contract-gateway.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
helm.sh/chart: kafka-contract-gateway-{{ .Chart.Version | replace "+" "_" }}
{{- end -}}

{{/* Takes `root`, and optionally a `name` and more `labels`. */}}
{{- define "kafka-contract-gateway.metadata" -}}
name: {{ .name | default (include "kafka-contract-gateway.fullname" .root) | quote }}
namespace: {{ .root.Release.Namespace | quote }}
labels:
  {{- merge (include "kafka-contract-gateway.labels" .root | fromYaml) (.labels | default dict) | toYaml | nindent 2 }}
{{- end -}}
