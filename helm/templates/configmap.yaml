{{- with .Values.contracts.files }}
{{- $paths := dict }}
{{- $text := dict }}
{{- $binary := dict }}
{{- range $path, $content := . }}
  {{- $key := include "kafka-contract-gateway.key" $path }}
  {{- if hasKey $paths $key }}
    {{- fail (printf "contracts.files: %s and %s would share the ConfigMap key %s; rename one" (get $paths $key) $path $key) }}
  {{- end }}
  {{- $_ := set $paths $key $path }}
  {{- /* Text cannot carry bytes that are not UTF-8, nor the phrase that Helm deletes from all output. */}}
  {{- $_ := set (regexMatch `\x00|\x{FFFD}|<no value>` $content | ternary $binary $text) $key $content }}
{{- end }}
apiVersion: v1
kind: ConfigMap
metadata:
  {{- $name := printf "%s-contracts" (include "kafka-contract-gateway.fullname" $) }}
  {{- include "kafka-contract-gateway.metadata" (dict "root" $ "name" $name) | nindent 2 }}
{{- with $text }}
data:
  {{- range $key, $content := . }}
  {{ quote $key }}: {{ quote $content }}
  {{- end }}
{{- end }}
{{- with $binary }}
binaryData:
  {{- range $key, $content := . }}
  {{ quote $key }}: {{ b64enc $content | quote }}
  {{- end }}
{{- end }}
{{- end }}
