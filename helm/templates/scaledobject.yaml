{{- with .Values.keda }}
{{- if .enabled }}
{{- $streams := list }}
{{- range .streams }}
  {{- $streams = append $streams (include "kafka-contract-gateway.stream" (list $ .) | fromJson) }}
{{- end }}
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  {{- include "kafka-contract-gateway.metadata" (dict "root" $) | nindent 2 }}
spec:
  scaleTargetRef:
    name: {{ include "kafka-contract-gateway.fullname" $ }}
  minReplicaCount: {{ .minReplicas }}
  maxReplicaCount: {{ .maxReplicas }}
  triggers:
    {{- range $streams | default (include "kafka-contract-gateway.streams" $ | fromJsonArray) }}
    {{- if not (and (kindIs "string" .topic) (kindIs "string" .rawTopic)) }}
      {{- fail (printf "keda: Helm reads a topic of the contract %v as a number or a boolean; put its name in quotes" .id) }}
    {{- end }}
    {{- /* More replicas do not help a paused stream, whose lag is the persistent kind. */}}
    {{- $metadata := dict
      "bootstrapServers" $.Values.kafka.bootstrapServers
      "consumerGroup" (printf "%s.%s%s" $.Values.group .topic (.observes | ternary ".observe" ""))
      "topic" .rawTopic
      "lagThreshold" (int64 $.Values.keda.lagThreshold | toString)
      "offsetResetPolicy" (eq (toString $.Values.start) "latest" | ternary "latest" "earliest")
      "excludePersistentLag" "true" }}
    - type: kafka
      metadata:
        {{- mergeOverwrite $metadata ($.Values.keda.triggerMetadata | default dict) | toYaml | nindent 8 }}
      {{- with $.Values.keda.authenticationRef }}
      authenticationRef:
        {{- toYaml . | nindent 8 }}
      {{- end }}
    {{- end }}
{{- end }}
{{- end }}
