# Daemons with one job and one MQTT prefix are replicas, and alert as one. If a label other than
# instance, pod or replica tells your replicas apart, add it to each `without`.
# The rules build on each other, so they must stay in one group and in this order.
groups:
  - name: faultd
    rules:
      # Each daemon's prefix, remembered while it is down.
      - record: instance:faultd_mqtt:info
        expr: |
          faultd_mqtt_info
          or on (job, instance) (instance:faultd_mqtt:info and on (job, instance) up)

      - record: instance:faultd:up
        expr: |
          up * on (job, instance) group_left (prefix) instance:faultd_mqtt:info
          or on (job, instance) up{job=~"faultd.*"}

      # Each open fault, with its component's labels: 2 if critical, otherwise 1. A fault stays
      # until a daemon that is scraped, connected and 30 s old stops reporting it. This is one
      # query, so that a scrape cannot land between its two halves.
      - record: component:faultd_fault:open
        expr: |
          max without (instance, pod, replica) (
            faultd_component_info
            * on (job, instance, component) group_left (kind) faultd_fault
            * on (job, instance, component) group_left () (
              2 * faultd_fault_symptom{symptom=~"down|loss|reported"} or faultd_fault_symptom
            )
            * on (job, instance) group_left (prefix) faultd_mqtt_info
            and on (job, instance) faultd_mqtt_connected == 1
          )
          or on (job, prefix, component) (
            (component:faultd_fault:worst and on (job, prefix) instance:faultd_mqtt:info)
            unless on (job, prefix) (
              faultd_mqtt_info
              and on (job, instance) faultd_mqtt_connected == 1
              unless on (job, instance) time() - process_start_time_seconds < 30
            )
          )

      # The worst that each open fault has been, so that a symptom that flickers pages once.
      - record: component:faultd_fault:worst
        expr: |
          component:faultd_fault:worst > component:faultd_fault:open or component:faultd_fault:open

      - alert: FaultdFault
        expr: component:faultd_fault:worst == 2
        labels:
          severity: critical
        annotations: &fault
          summary: A component of the network is broken.
          runbook: docs/runbook.md#faultdfault
          description: >-
            {{- $its := printf "{component=%q} and on (job, instance) faultd_mqtt_info{job=%q, prefix=%q}" $labels.component $labels.job $labels.prefix -}}
            {{ $labels.kind }} {{ $labels.component }} is broken
            {{- with print "faultd_fault_symptom" $its | query }} ({{ first . | label "symptom" }}){{ end }}.
            {{- with print "faultd_fault_probability" $its | query }} Probability: {{ first . | value | humanizePercentage }}.{{ end }}
            {{- with print "faultd_fault_failing_probes" $its | query }} Failing probes: {{ first . | value }}.{{ end }}
            {{- with print "max by (alternative) (faultd_fault_alternative_info" $its ")" | query }} It could also be:
            {{- range $n, $other := sortByLabel "alternative" . }}{{ if $n }},{{ end }} {{ label "alternative" $other }}{{ end }}.{{ end }}

      - alert: FaultdFault
        expr: component:faultd_fault:worst == 1
        labels:
          severity: warning
        annotations: *fault

      # From here on, last_over_time carries a value across missed scrapes.
      - alert: FaultdUnexplainedFailures
        expr: |
          min without (instance, pod, replica) (
            last_over_time(faultd_probes_unexplained[2m])
            * on (job, instance) group_left (prefix) instance:faultd_mqtt:info
          ) > 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: Probes are failing, and no component accounts for them.
          description: "Failing probes in {{ $labels.prefix }} that no fault explains: {{ $value }}."
          runbook: docs/runbook.md#faultdunexplainedfailures

      - alert: FaultdAgentDown
        expr: |
          max without (instance, pod, replica) (
            last_over_time(faultd_agent_up[2m])
            * on (job, instance) group_left (prefix) instance:faultd_mqtt:info
          ) == 0
        for: 3m
        labels:
          severity: warning
        annotations:
          summary: An agent does not answer.
          description: Agent {{ $labels.agent }} is down, so what only its probes cross is not watched.
          runbook: docs/runbook.md#faultdagentdown

      - record: instance:faultd_mqtt:connected
        expr: |
          last_over_time(faultd_mqtt_connected[2m])
          * on (job, instance) group_left (prefix) instance:faultd_mqtt:info

      - alert: FaultdBrokerLost
        expr: max without (instance, pod, replica) (instance:faultd_mqtt:connected) == 0
        for: 1m
        labels:
          severity: critical
        annotations:
          summary: faultd cannot reach its MQTT broker.
          description: No daemon of {{ $labels.prefix }} is subscribed, so no new fault will be found.
          runbook: docs/runbook.md#faultdbrokerlost

      - alert: FaultdResultsStopped
        expr: |
          max without (instance, pod, replica) (
            rate(faultd_results_total[5m])
            * on (job, instance) group_left (prefix) (instance:faultd_mqtt:connected == 1)
          ) == 0
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: faultd is connected, but no results arrive.
          description: No result has been accepted in {{ $labels.prefix }} for 5 minutes or more.
          runbook: docs/runbook.md#faultdresultsstopped

      - alert: FaultdReloadFailed
        expr: |
          last_over_time(faultd_config_last_reload_successful[2m])
          * on (job, instance) group_left (prefix) instance:faultd_mqtt:info == 0
        for: 1m
        labels:
          severity: warning
        annotations:
          summary: faultd refused its new settings or topology.
          description: "{{ $labels.instance }} runs on its old files, and would not start on the new ones."
          runbook: docs/runbook.md#faultdreloadfailed

      - alert: FaultdStateNotSaved
        expr: |
          last_over_time(faultd_state_last_save_successful[2m])
          * on (job, instance) group_left (prefix) instance:faultd_mqtt:info == 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: faultd cannot write its state.
          description: "{{ $labels.instance }} still finds faults, but a restart would lose what it has learned."
          runbook: docs/runbook.md#faultdstatenotsaved

      - alert: FaultdDown
        expr: max without (instance, pod, replica) (instance:faultd:up) == 0
        for: 1m
        labels:
          severity: critical
        annotations:
          summary: faultd is down.
          description: No daemon of {{ or $labels.prefix $labels.job }} answers Prometheus, so no new fault will be reported.
          runbook: docs/runbook.md#faultddown

      - alert: FaultdReplicaDown
        expr: |
          (instance:faultd:up unless instance:faultd_mqtt:connected == 1)
          and on (job, prefix) (instance:faultd_mqtt:connected == 1 and instance:faultd:up == 1)
        for: 3m
        labels:
          severity: warning
        annotations:
          summary: A replica is down or has lost the broker.
          description: "{{ $labels.instance }} cannot take over. Another replica still watches {{ $labels.prefix }}."
          runbook: docs/runbook.md#faultdreplicadown
