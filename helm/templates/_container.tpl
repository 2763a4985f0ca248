{{/* A value as Kubernetes passes it on unchanged: it would expand $(NAME), and Helm would write 1e+06. */}}
{{- define "kafka-contract-gateway.literal" -}}
{{- kindIs "string" . | ternary . (toJson .) | replace "$" "$$" -}}
{{- end -}}

{{/* The flags that `run` and `audit` share, as a JSON array. */}}
{{- define "kafka-contract-gateway.connectionFlags" -}}
{{- $flags := list (printf "--bootstrap-servers=%s" .Values.kafka.bootstrapServers) -}}
{{- with .Values.registry.url -}}
  {{- $flags = append $flags (printf "--registry=%s" .) -}}
{{- end -}}
{{- range $service, $scope := dict "kafka" "" "registry" "registry." -}}
  {{- range $key, $value := (get $.Values $service).properties -}}
    {{- $flags = concat $flags (list "-X" (printf "%s%s=%s" $scope $key (include "kafka-contract-gateway.literal" $value))) -}}
  {{- end -}}
  {{- range $key, $_ := (get $.Values $service).secretFiles -}}
    {{- $flags = concat $flags (list "-X" (printf "%s%s=/etc/secrets/%s/%s" $scope $key $service $key)) -}}
  {{- end -}}
{{- end -}}
{{- range $name, $value := .Values.max -}}
  {{- $flags = append $flags (printf "--max=%s=%d" $name (int64 $value)) -}}
{{- end -}}
{{- toJson $flags -}}
{{- end -}}

{{- define "kafka-contract-gateway.env" -}}
- name: TMPDIR
  value: /tmp
{{- range $service := list "kafka" "registry" }}
{{- range $key, $secret := (get $.Values $service).secretProperties }}
- name: {{ printf "gateway_%s_%s" $service $key | replace "." "_" | upper }}
  valueFrom:
    secretKeyRef: {{ toJson $secret }}
{{- end }}
{{- end }}
{{- with .Values.extraEnv }}
{{ toYaml . }}
{{- end }}
{{- end -}}

{{- define "kafka-contract-gateway.image" -}}
{{- $version := printf ":%s" (.Values.image.tag | default .Chart.AppVersion) -}}
{{- with .Values.image.digest }}{{ $version = printf "@%s" . }}{{ end -}}
image: {{ print .Values.image.repository $version | quote }}
imagePullPolicy: {{ .Values.image.pullPolicy }}
command: [gateway]
securityContext:
  {{- toYaml .Values.securityContext | nindent 2 }}
terminationMessagePolicy: FallbackToLogsOnError
{{- end -}}

{{/*
The files are always under /etc/gateway/files, so that one link swaps them all.
No subPath is used: it would never be updated.
*/}}
{{- define "kafka-contract-gateway.volumeMounts" -}}
{{- $name := include "kafka-contract-gateway.fullname" . -}}
- name: {{ $name }}-contracts
  mountPath: /etc/gateway{{ if not (include "kafka-contract-gateway.items" . | fromJsonArray) }}/files{{ end }}
  readOnly: true
- name: {{ $name }}-tmp
  mountPath: /tmp
{{- if or .Values.kafka.secretFiles .Values.registry.secretFiles }}
- name: {{ $name }}-secrets
  mountPath: /etc/secrets
  readOnly: true
{{- end }}
{{- with .Values.extraVolumeMounts }}
{{ toYaml . }}
{{- end }}
{{- end -}}

{{/* Takes `root`, and the `scratchSize` of /tmp, which the Protobuf compiler and DuckDB write to. */}}
{{- define "kafka-contract-gateway.volumes" -}}
{{- $name := include "kafka-contract-gateway.fullname" .root -}}
{{- $values := .root.Values -}}
- name: {{ $name }}-contracts
  configMap:
    name: {{ $values.contracts.existingConfigMap | default (printf "%s-contracts" $name) | quote }}
    {{- with include "kafka-contract-gateway.items" .root | fromJsonArray }}
    items:
      {{- range . }}
      - key: {{ quote .key }}
        path: files/{{ .path }}
      {{- end }}
    {{- end }}
- name: {{ $name }}-tmp
  emptyDir:
    sizeLimit: {{ toJson .scratchSize }}
{{- if or $values.kafka.secretFiles $values.registry.secretFiles }}
- name: {{ $name }}-secrets
  projected:
    sources:
      {{- range $service := list "kafka" "registry" }}
      {{- range $key, $secret := (get $values $service).secretFiles }}
      - secret:
          name: {{ quote $secret.name }}
          items:
            - key: {{ quote $secret.key }}
              path: {{ $service }}/{{ $key }}
      {{- end }}
      {{- end }}
{{- end }}
{{- with $values.extraVolumes }}
{{ toYaml . }}
{{- end }}
{{- end -}}

{{/* `gateway run`, less its mounts and the probes that only the Deployment has. */}}
{{- define "kafka-contract-gateway.container" -}}
{{ include "kafka-contract-gateway.image" . }}
args:
  - run
  - /etc/gateway/files
  {{- include "kafka-contract-gateway.connectionFlags" . | fromJsonArray | toYaml | nindent 2 }}
  {{- $host := .Values.metrics.host }}
  - --listen={{ contains ":" $host | ternary (printf "[%s]" $host) $host }}:{{ .Values.metrics.port }}
  - --group={{ .Values.group }}
  - --delivery={{ .Values.delivery }}
  - --workers={{ .Values.workers }}
  - --state-memory={{ .Values.stateMemory }}
  - --wait-at-start=forever
  - --log-format=json
  {{- with .Values.registry.grace }}
  - --registry-grace={{ . }}
  {{- end }}
  - --log-level={{ .Values.logLevel }}
  {{- range $name := list "mode" "start" }}
  {{- with get $.Values $name }}
  - {{ printf "--%s=%s" $name . | quote }}
  {{- end }}
  {{- end }}
  {{- range $name := list "keepGoing" "createTopics" "mirrorSubjects" "skipLostOffsets" }}
  {{- if get $.Values $name }}
  - --{{ kebabcase $name }}
  {{- end }}
  {{- end }}
env:
  {{- include "kafka-contract-gateway.env" . | nindent 2 }}
  {{- /* Nothing reads it. It rolls the pods for the changes that a running gateway cannot reload. */}}
  - name: STREAMS_CHECKSUM
    value: {{ include "kafka-contract-gateway.streams" . | sha256sum | trunc 16 | quote }}
ports:
  - name: gateway-metrics
    containerPort: {{ .Values.metrics.port }}
resources:
  {{- toYaml .Values.resources | nindent 2 }}
livenessProbe:
  httpGet: {path: /healthz, port: {{ .Values.metrics.port }}}
  initialDelaySeconds: 60
  periodSeconds: 10
  timeoutSeconds: 5
  failureThreshold: 6
{{- end -}}

{{/* Takes `root` and `selector`. The pod template's metadata, and its spec less containers and volumes. */}}
{{- define "kafka-contract-gateway.pod" -}}
{{- $pod := merge (dict "serviceAccountName" (include "kafka-contract-gateway.serviceAccount" .root)) .root.Values.pod -}}
metadata:
  labels:
    {{- merge (fromYaml .selector) ($pod.labels | default dict) | toYaml | nindent 4 }}
  {{- with $pod.annotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  automountServiceAccountToken: false
  {{- /* A Service named gateway-... would put GATEWAY_* variables in the environment. */}}
  enableServiceLinks: false
  {{- range $key, $value := set (omit $pod "labels" "annotations") "imagePullSecrets" .root.Values.imagePullSecrets }}
  {{- with $value }}
  {{ $key }}: {{ toJson . }}
  {{- end }}
  {{- end }}
{{- end -}}
