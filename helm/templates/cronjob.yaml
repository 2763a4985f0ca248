{{- range $name, $job := .Values.audit.jobs }}
---
apiVersion: batch/v1
kind: CronJob
metadata:
  {{- $prefix := dict "name" (include "kafka-contract-gateway.fullname" $) "length" (sub 45 (len $name) | int) }}
  {{- $fullname := printf "%s-audit-%s" (include "kafka-contract-gateway.shortened" $prefix) $name }}
  {{- include "kafka-contract-gateway.metadata" (dict "root" $ "name" $fullname) | nindent 2 }}
spec:
  schedule: {{ quote .schedule }}
  timeZone: {{ .timeZone | default "Etc/UTC" | quote }}
  suspend: {{ .suspend | default false }}
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      activeDeadlineSeconds: {{ .activeDeadlineSeconds | default 3600 | int64 }}
      backoffLimit: 2
      {{- /* A failed rule (100) or a bad setting (2) would only fail again. */}}
      podFailurePolicy:
        rules:
          - action: FailJob
            onExitCodes: {containerName: audit, operator: In, values: [2, 100]}
      template:
        {{- $labels := print (include "kafka-contract-gateway.selector" $) "\napp.kubernetes.io/component: audit" }}
        {{- include "kafka-contract-gateway.pod" (dict "root" $ "selector" $labels) | nindent 8 }}
          restartPolicy: Never
          containers:
            - name: audit
              {{- include "kafka-contract-gateway.image" $ | nindent 14 }}
              args:
                - audit
                - /etc/gateway/files/{{ .contract }}
                {{- $flags := include "kafka-contract-gateway.connectionFlags" $ | fromJsonArray }}
                {{- /* Offending rows are payload, which a pod's log gets only if `args` asks. */}}
                {{- concat $flags (list "--rows=0") (.args | default list) | toYaml | nindent 16 }}
              env:
                {{- include "kafka-contract-gateway.env" $ | nindent 16 }}
              resources:
                {{- toYaml $.Values.audit.resources | nindent 16 }}
              volumeMounts:
                {{- include "kafka-contract-gateway.volumeMounts" $ | nindent 16 }}
                {{- with .extraVolumeMounts }}
                {{- toYaml . | nindent 16 }}
                {{- end }}
          volumes:
            {{- include "kafka-contract-gateway.volumes" (dict "root" $ "scratchSize" $.Values.audit.scratchSize) | nindent 12 }}
            {{- with .extraVolumes }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
{{- end }}
