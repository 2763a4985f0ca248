{{- /* Renders nothing. It refuses the mistakes that values.schema.json cannot explain. */ -}}

{{- define "kafka-contract-gateway.bytes" -}}
{{- $text := kindIs "string" . | ternary . (toJson .) -}}
{{- $unit := regexFind "[A-Za-z]*$" $text -}}
{{- $units := dict "" 1 "k" 1e3 "M" 1e6 "G" 1e9 "T" 1e12 "Ki" 1024 "Mi" 1048576 "Gi" 1073741824 "Ti" 1099511627776 -}}
{{- mulf (trimSuffix $unit $text) (get $units $unit) | int64 -}}
{{- end -}}

{{- with .Values.contracts -}}
  {{- if and .files .existingConfigMap -}}
    {{- fail "give contracts.files or contracts.existingConfigMap, not both" -}}
  {{- else if not (or .files .existingConfigMap) -}}
    {{- fail "no contracts are given; set contracts.files or contracts.existingConfigMap (see docs/deploying.md)" -}}
  {{- else if and .files .items -}}
    {{- fail "contracts.items is for an existingConfigMap; the keys of contracts.files are paths already" -}}
  {{- else if and .files (not (include "kafka-contract-gateway.streams" $ | fromJsonArray)) -}}
    {{- fail "contracts.files holds no contract with a stream; a contract's path ends in .yaml, and its value is the file's text (use --set-file)" -}}
  {{- end -}}
{{- end -}}

{{- if not .Values.kafka.bootstrapServers -}}
  {{- fail "no brokers are given; set kafka.bootstrapServers to HOST:PORT" -}}
{{- end -}}
{{- range $key, $_ := .Values.kafka.properties -}}
  {{- if and (regexMatch `password|passphrase|secret|key\.pem|jaas|oauthbearer\.config|token$|user\.info` $key) (not (hasSuffix ".file" $key)) -}}
    {{- fail (printf "kafka.properties: %s would show in the pod's spec; put it in a Secret, and name that in kafka.secretProperties" $key) -}}
  {{- end -}}
{{- end -}}

{{- if and (.Values.serviceAccount).annotations (not .Values.serviceAccount.create) -}}
  {{- fail "serviceAccount.annotations go on the account that the chart makes; set serviceAccount.create" -}}
{{- end -}}

{{- with ((.Values.resources).limits).memory -}}
  {{- /* A table of keys takes a third more while it grows. */ -}}
  {{- $state := include "kafka-contract-gateway.bytes" $.Values.stateMemory -}}
  {{- $needed := add (div (mul $state 4) 3) (mul $.Values.workers 268435456) -}}
  {{- if lt (include "kafka-contract-gateway.bytes" . | int64) $needed -}}
    {{- fail (printf "resources.limits.memory is %v, but stateMemory=%s and workers=%v need %dMi; raise the limit or lower them" . $.Values.stateMemory $.Values.workers (div (add $needed 1048575) 1048576)) -}}
  {{- end -}}
{{- end -}}

{{- if and .Values.networkPolicy.enabled (not .Values.networkPolicy.egress) -}}
  {{- fail "networkPolicy.egress is empty, which would cut the gateway off; add rules for the brokers and the registry" -}}
{{- end -}}
{{- if and .Values.prometheusRule.enabled (not .Values.serviceMonitor.enabled) -}}
  {{- fail "prometheusRule reads the series that the ServiceMonitor scrapes; set serviceMonitor.enabled, or load the rules of `gateway alerts` yourself" -}}
{{- end -}}

{{- if .Values.keda.enabled -}}
  {{- if not .Values.deployment.enabled -}}
    {{- fail "keda scales the chart's Deployment, and deployment.enabled is false; a sidecar scales with its pod" -}}
  {{- else if gt (int .Values.keda.minReplicas) (int .Values.keda.maxReplicas) -}}
    {{- fail "keda.minReplicas is above keda.maxReplicas" -}}
  {{- else if not (or .Values.contracts.files .Values.keda.streams) -}}
    {{- fail "the chart cannot read an existingConfigMap; list its streams in keda.streams, such as [{topic: orders}]" -}}
  {{- end -}}
{{- end -}}

{{- $paths := list -}}
{{- range include "kafka-contract-gateway.items" . | fromJsonArray }}{{ $paths = append $paths .path }}{{ end -}}
{{- range $name, $job := .Values.audit.jobs -}}
  {{- if and $paths (not (has $job.contract $paths)) -}}
    {{- fail (printf "audit.jobs.%s.contract: there is no file %s; there are %s" $name $job.contract (join ", " $paths)) -}}
  {{- end -}}
{{- end -}}
