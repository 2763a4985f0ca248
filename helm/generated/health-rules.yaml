groups:
  - name: "gateway/health"
    interval: 1m
    rules:
      - alert: GatewayAbsent
        expr: |-
          (group by (contract, topic, namespace, job) (max_over_time(contract_gateway_contract_info{namespace="__NAMESPACE__", job="__JOB__", mode!="observe"}[1d]))
          unless group by (contract, topic, namespace, job) (contract_gateway_contract_info{namespace="__NAMESPACE__", job="__JOB__", mode!="observe"})
          unless group by (contract, topic, namespace, job) (max_over_time(contract_gateway_removed{namespace="__NAMESPACE__", job="__JOB__"}[1d])))
          or on () absent(contract_gateway_contract_info{namespace="__NAMESPACE__", job="__JOB__"})
        for: 5m
        labels:
          namespace: "__NAMESPACE__"
          job: "__JOB__"
          owner: "__PLATFORM_TEAM__"
          severity: "page"
        annotations:
          summary: "Prometheus sees no gateway where it expects one."
          description: "Prometheus sees no gateway where it expects one. {{ with $labels.topic }}The stream is {{ . }}.{{ else }}It sees none at all.{{ end }}"
          runbook_url: "__RUNBOOK_URL__#gatewayabsent"
      - alert: GatewayStartFailed
        expr: |-
          max by (file, namespace, job) (contract_gateway_start_failed{namespace="__NAMESPACE__", job="__JOB__"}) == 1
        for: 5m
        labels:
          namespace: "__NAMESPACE__"
          job: "__JOB__"
          owner: "__PLATFORM_TEAM__"
          severity: "page"
        annotations:
          summary: "The gateway cannot start a contract, so nothing of its streams is forwarded."
          description: "The gateway cannot start a contract, so nothing of its streams is forwarded. The file is {{ $labels.file }}."
          runbook_url: "__RUNBOOK_URL__#gatewaystartfailed"
      - alert: GatewayPaused
        expr: |-
          max by (contract, topic, mode, namespace, job, cause) (contract_gateway_paused{namespace="__NAMESPACE__", job="__JOB__", cause!="halted"}) == 1
        for: 5m
        labels:
          namespace: "__NAMESPACE__"
          job: "__JOB__"
          owner: "__PLATFORM_TEAM__"
          severity: "page"
        annotations:
          summary: "The gateway has paused a stream."
          description: "The gateway has paused a stream. The stream is {{ $labels.topic }}. The cause is {{ $labels.cause }}."
          runbook_url: "__RUNBOOK_URL__#gatewaypaused"
      - alert: GatewayHalted
        expr: |-
          max by (contract, topic, mode, namespace, job) (contract_gateway_paused{namespace="__NAMESPACE__", job="__JOB__", cause="halted"}) == 1
        labels:
          namespace: "__NAMESPACE__"
          job: "__JOB__"
          owner: "__PLATFORM_TEAM__"
          severity: "page"
        annotations:
          summary: "The gateway has halted a stream, because too many of its records had errors."
          description: "The gateway has halted a stream, because too many of its records had errors. The stream is {{ $labels.topic }}."
          runbook_url: "__RUNBOOK_URL__#gatewayhalted"
      - alert: GatewayLagGrowing
        expr: |-
          (sum by (contract, topic, mode, namespace, job) (contract_gateway_consumer_lag_records{namespace="__NAMESPACE__", job="__JOB__"} > 1)
          unless sum by (contract, topic, mode, namespace, job) (contract_gateway_consumer_lag_records{namespace="__NAMESPACE__", job="__JOB__"} > 1)
          <= 60 * sum by (contract, topic, mode, namespace, job) (rate(contract_gateway_records_total{namespace="__NAMESPACE__", job="__JOB__"}[4m])))
          >= 100
          and sum by (contract, topic, mode, namespace, job) (contract_gateway_consumer_lag_records{namespace="__NAMESPACE__", job="__JOB__"}) >= sum by (contract, topic, mode, namespace, job) (contract_gateway_consumer_lag_records{namespace="__NAMESPACE__", job="__JOB__"} offset 5m)
          unless max by (contract, topic, mode, namespace, job) (contract_gateway_paused{namespace="__NAMESPACE__", job="__JOB__"}) == 1
        for: 10m
        labels:
          namespace: "__NAMESPACE__"
          job: "__JOB__"
          owner: "__PLATFORM_TEAM__"
          severity: "page"
        annotations:
          summary: "The gateway is behind, and is not catching up."
          description: "The gateway is behind, and is not catching up. The stream is {{ $labels.topic }}. {{ $value | humanize }} records are waiting."
          runbook_url: "__RUNBOOK_URL__#gatewaylaggrowing"
      - alert: GatewayStalled
        expr: |-
          max by (contract, topic, mode, namespace, job, partition) (contract_gateway_consumer_lag_records{namespace="__NAMESPACE__", job="__JOB__"}) > 0
          and max by (contract, topic, mode, namespace, job, partition) (contract_gateway_committed_offset{namespace="__NAMESPACE__", job="__JOB__"})
          == max by (contract, topic, mode, namespace, job, partition) (contract_gateway_committed_offset{namespace="__NAMESPACE__", job="__JOB__"} offset 5m)
          unless on (contract, topic, mode, namespace, job) max by (contract, topic, mode, namespace, job) (min_over_time(contract_gateway_paused{namespace="__NAMESPACE__", job="__JOB__"}[5m])) == 1
        for: 5m
        labels:
          namespace: "__NAMESPACE__"
          job: "__JOB__"
          owner: "__PLATFORM_TEAM__"
          severity: "page"
        annotations:
          summary: "Records are waiting in a partition, and the gateway does not move on in it."
          description: "Records are waiting in a partition, and the gateway does not move on in it. The stream is {{ $labels.topic }}. {{ $value | humanize }} records are waiting in partition {{ $labels.partition }}."
          runbook_url: "__RUNBOOK_URL__#gatewaystalled"
      - alert: GatewayTopicReplaced
        expr: |-
          time() - max by (contract, topic, mode, namespace, job, role) (max_over_time(contract_gateway_topic_replaced_timestamp_seconds{namespace="__NAMESPACE__", job="__JOB__"}[1h])) < 3600
        labels:
          namespace: "__NAMESPACE__"
          job: "__JOB__"
          owner: "__PLATFORM_TEAM__"
          severity: "ticket"
        annotations:
          summary: "A topic was deleted and made anew, and the gateway went on without what it had held."
          description: "A topic was deleted and made anew, and the gateway went on without what it had held. The stream is {{ $labels.topic }}. It was its {{ $labels.role }} topic."
          runbook_url: "__RUNBOOK_URL__#gatewaytopicreplaced"
      - alert: GatewayReloadFailed
        expr: |-
          max by (contract, topic, mode, namespace, job) (contract_gateway_reload_failed{namespace="__NAMESPACE__", job="__JOB__"}) == 1
        for: 5m
        labels:
          namespace: "__NAMESPACE__"
          job: "__JOB__"
          owner: "__PLATFORM_TEAM__"
          severity: "ticket"
        annotations:
          summary: "The gateway refused a changed contract, and still enforces the old one."
          description: "The gateway refused a changed contract, and still enforces the old one. The stream is {{ $labels.topic }}."
          runbook_url: "__RUNBOOK_URL__#gatewayreloadfailed"
      - alert: GatewayStateCapReached
        expr: |-
          min by (contract, topic, mode, namespace, job) (contract_gateway_state_window_seconds{namespace="__NAMESPACE__", job="__JOB__"})
          and round(sum by (contract, topic, mode, namespace, job) (increase(contract_gateway_state_evicted_keys_total{namespace="__NAMESPACE__", job="__JOB__"}[1h]))) > 0
        labels:
          namespace: "__NAMESPACE__"
          job: "__JOB__"
          owner: "__PLATFORM_TEAM__"
          severity: "ticket"
        annotations:
          summary: "The gateway is forgetting keys early, to stay under its memory cap."
          description: "The gateway is forgetting keys early, to stay under its memory cap. The stream is {{ $labels.topic }}. It remembers the last {{ $value | humanizeDuration }}."
          runbook_url: "__RUNBOOK_URL__#gatewaystatecapreached"
