{{/* The ConfigMap key for a path. */}}
{{- define "kafka-contract-gateway.key" -}}
{{- replace "/" "__" . -}}
{{- end -}}

{{/* Where each key of the ConfigMap goes, as a JSON array. Empty for a ConfigMap that is mounted flat. */}}
{{- define "kafka-contract-gateway.items" -}}
{{- $items := .Values.contracts.items | default list -}}
{{- range $path, $_ := .Values.contracts.files -}}
  {{- $items = append $items (dict "key" (include "kafka-contract-gateway.key" $path) "path" $path) -}}
{{- end -}}
{{- toJson $items -}}
{{- end -}}

{{/*
The streams of `contracts.files`, as a JSON array of {id, topic, rawTopic, deadLetterTopic, observes}.
tests/helm compares it with what the gateway reads from the same files.
*/}}
{{- define "kafka-contract-gateway.streams" -}}
{{- $streams := list -}}
{{- $mark := `(?m)^\x{FEFF}?(kind *: *["']?DataContract|(dataset|dataContractSpecification) *:)` -}}
{{- range $path, $text := .Values.contracts.files -}}
  {{- if regexMatch `(?i)\.ya?ml$` $path -}}
    {{- $contract := fromYaml $text -}}
    {{- if and $contract.Error (regexMatch $mark $text) -}}
      {{- fail (printf "contracts.files: %s is not valid YAML (%s); `gateway lint` says more" $path $contract.Error) -}}
    {{- end -}}
    {{- range include "kafka-contract-gateway.objects" $contract | fromJsonArray -}}
      {{- $settings := kindIs "map" .stream | ternary .stream dict -}}
      {{- $stream := include "kafka-contract-gateway.stream" (list $ (merge $settings (dict "topic" .name))) | fromJson -}}
      {{- $streams = append $streams (set $stream "id" ($contract.id | default $contract.dataset)) -}}
    {{- end -}}
  {{- end -}}
{{- end -}}
{{- toJson $streams -}}
{{- end -}}

{{/* Takes the root and a `stream` block that has its topic, and fills in the defaults. */}}
{{- define "kafka-contract-gateway.stream" -}}
{{- $settings := last . -}}
{{- dict
  "topic" $settings.topic
  "rawTopic" ($settings.rawTopic | default (printf "%v.raw" $settings.topic))
  "deadLetterTopic" ($settings.deadLetterTopic | default (printf "%v.dlq" $settings.topic))
  "observes" ((first .).Values.mode | default $settings.mode | toString | lower | eq "observe")
  | toJson -}}
{{- end -}}

{{/* A contract's objects in any of the three dialects, as a JSON array of {name, stream}. */}}
{{- define "kafka-contract-gateway.objects" -}}
{{- $objects := list -}}
{{- if hasKey . "dataContractSpecification" -}}
  {{- $topic := "" -}}
  {{- range .servers -}}
    {{- if and (eq (toString .type) "kafka") (eq (len ($.models | default dict)) 1) -}}
      {{- $topic = $topic | default .topic -}}
    {{- end -}}
  {{- end -}}
  {{- range $name, $model := .models -}}
    {{- $objects = append $objects (dict "name" ($topic | default $name) "stream" (($model).config).stream) -}}
  {{- end -}}
{{- else if eq (toString .kind) "DataContract" -}}
  {{- range .schema -}}
    {{- $object := dict "name" (.physicalName | default .name) -}}
    {{- range .customProperties -}}
      {{- if eq (toString .property) "stream" -}}{{- $object = set $object "stream" .value -}}{{- end -}}
    {{- end -}}
    {{- $objects = append $objects $object -}}
  {{- end -}}
{{- else if hasKey . "dataset" -}}
  {{- $objects = list (dict "name" .dataset "stream" .stream) -}}
{{- end -}}
{{- toJson $objects -}}
{{- end -}}
