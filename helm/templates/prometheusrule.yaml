{{- with .Values.prometheusRule }}
{{- if .enabled }}
{{- /* The operator labels each series with its Service's namespace, and its name as `job`. */}}
{{- $health := $.Files.Get "generated/health-rules.yaml"
  | replace "__NAMESPACE__" $.Release.Namespace
  | replace "__JOB__" (include "kafka-contract-gateway.fullname" $)
  | replace "__PLATFORM_TEAM__" .platformTeam
  | replace "__RUNBOOK_URL__" .runbookUrl
  | fromYaml }}
{{- $groups := $health.groups }}
{{- with .contractRules }}
  {{- $more := (fromYaml .).groups }}
  {{- if or (not $more) (contains (printf "name: %q" (first $groups).name) .) }}
    {{- fail "prometheusRule.contractRules must be what `gateway alerts --only-contracts` prints, without --kubernetes" }}
  {{- end }}
  {{- $groups = concat $groups $more }}
{{- end }}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  {{- include "kafka-contract-gateway.metadata" (dict "root" $ "labels" .labels) | nindent 2 }}
spec:
  groups:
    {{- toYaml $groups | nindent 4 }}
{{- end }}
{{- end }}
