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
      # The daemon holds back a short burst, exactly as it does for --notify. A `for` could not:
      # it would count in scrapes, and could not tell a fault that lasts from one about to close.
      - record: component:faultd_fault:open
        expr: |
          max without (instance, pod, replica) (
            faultd_component_info
            * on (job, instance, component) group_left (kind) faultd_fault
            * on (job, instance, component) group_left () (
              2 * (
                faultd_fault_symptom{symptom=~"down|reported"}
                unless on (job, instance, component) (faultd_fault_shut == 1 and faultd_fault_failing_probes == 0)
                or faultd_fault_symptom{symptom="loss"}
                unless on (job, instance, component) faultd_fault_loss_ratio < 0.01
              )
              or faultd_fault_symptom
            )
            * on (job, instance) group_left (prefix) faultd_mqtt_info
            and on (job, instance) faultd_mqtt_connected == 1
            unless on (job, instance, component) faultd_fault_held == 1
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
          page: >-
            {{- $of := printf "job=%q" $labels.job -}}
            {{- $here := printf " and on (job, instance) instance:faultd_mqtt:info{%s, prefix=%q}" $of $labels.prefix -}}
            {{- with print "last_over_time(faultd_page_info{" $of "}[1h])" $here | query }}
            {{- sortByLabel "url" . | first | label "url" }}/#fault={{ urlquery $labels.component }}
            {{- with printf "faultd_fault_start_time_seconds{component=%q}%s" $labels.component $here | query }}&at={{ first . | value | printf "%.0f" }}{{ end }}
            {{- end }}
          description: >-
            {{- $its := printf "{component=%q} and on (job, instance) faultd_mqtt_info{job=%q, prefix=%q}" $labels.component $labels.job $labels.prefix -}}
            {{- $members := printf "max by (alternative) (faultd_fault_alternative_info%s or label_replace(faultd_fault%s, 'alternative', '$1', 'component', '(?s)(.*)'))" $its $its | query -}}
            {{ if gt (len $members) 1 }}One of
            {{- range $n, $member := sortByLabel "alternative" $members }}{{ if $n }},{{ end }} {{ label "alternative" $member }}{{ end }}
            {{- else }}{{ $labels.kind }} {{ $labels.component }}{{ end }} is broken
            {{- with print "faultd_fault_symptom" $its | query }} ({{ first . | label "symptom" }}){{ end }}.
            {{- with print "faultd_fault_loss_ratio" $its | query }} It loses {{ first . | value | humanizePercentage }} of packets.{{ end }}
            {{- with print "faultd_fault_direction_info" $its | query }} Only from {{ first . | label "source" }} to {{ first . | label "target" }}.{{ end }}
            {{- with print "faultd_fault_largest_packet_bytes" $its | query }} Only packets over {{ first . | value }} bytes.
            {{- else }}{{ with print "faultd_fault_class_info" $its | query }} Only for {{ first . | label "probes" }} probes.{{ end }}{{ end }}
            {{- with print "(faultd_fault_flapping" $its ") == 1" | query }} It flaps.{{ end }}
            {{- with print "(faultd_fault_shut" $its ") == 1" | query }} Its port was shut on purpose.{{ end }}
            {{- with print "faultd_fault_probability" $its | query }} Probability: {{ first . | value | humanizePercentage }}.{{ end }}
            {{- with print "faultd_fault_failing_probes" $its | query }} Failing probes: {{ first . | value }}.{{ end }}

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

      # A bypassed link that is known to work raises nothing, and one that is down is a fault.
      - alert: FaultdLinkInDoubt
        expr: |
          max without (instance, pod, replica) (
            last_over_time(faultd_component_info[1m])
            * on (job, instance, component) group_left () last_over_time(faultd_bypassed_unknown[1m])
            * on (job, instance) group_left (prefix) instance:faultd_mqtt:info
          )
        # 30 s, as for --notify, and the minute for which last_over_time prolongs a brief doubt.
        for: 90s
        labels:
          severity: warning
        annotations:
          summary: Routing avoids a link, and faultd cannot tell whether it works.
          description: Link {{ $labels.component }} is out of use, and its addresses have never answered. It may be down.
          runbook: docs/runbook.md#faultdlinkindoubt

      - alert: FaultdUnlistedLink
        expr: |
          max without (instance, pod, replica) (
            last_over_time(faultd_unlisted_info[2m])
            * on (job, instance) group_left (prefix) instance:faultd_mqtt:info
          )
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: Traffic takes a link that the topology lacks.
          description: Traces show {{ $labels.component }}, which is not in the topology file.
          runbook: docs/runbook.md#faultdunlistedlink

      - alert: FaultdAgentDown
        expr: |
          max without (instance, pod, replica) (
            (last_over_time(faultd_agent_up[2m]) unless last_over_time(faultd_agent_in_planned_work[2m]))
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

      # How much of the network the best connected replica sees.
      - record: prefix:faultd_seen:ratio
        expr: |
          max without (instance, pod, replica) (
            last_over_time(faultd_seen_ratio[2m])
            * on (job, instance) group_left (prefix) (instance:faultd_mqtt:connected == 1)
          )

      - alert: FaultdBlind
        expr: prefix:faultd_seen:ratio < 0.5
        for: 3m
        labels:
          severity: critical
        annotations: &blind
          summary: faultd cannot see part of the network.
          description: faultd sees {{ $value | humanizePercentage }} of the components of {{ $labels.prefix }}. A fault in the rest would be missed.
          runbook: docs/runbook.md#faultdblind

      # Whoever plans work on an agent's router expects to lose what only that agent sees.
      - alert: FaultdBlind
        expr: |
          0.5 <= prefix:faultd_seen:ratio < 1
          unless on (job, prefix) (
            last_over_time(faultd_agent_in_planned_work[2m])
            * on (job, instance) group_left (prefix) instance:faultd_mqtt:info
          )
        for: 5m
        labels:
          severity: warning
        annotations: *blind

      - alert: FaultdProbesCannotRun
        expr: |
          min without (instance, pod, replica) (
            last_over_time(faultd_probes_errored[2m])
            * on (job, instance) group_left (prefix) (instance:faultd_mqtt:connected == 1)
          ) > 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: Agents answer with errors and not measurements.
          description: "Probes in {{ $labels.prefix }} that their agents cannot run: {{ $value }}."
          runbook: docs/runbook.md#faultdprobescannotrun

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

      - alert: FaultdTopologyNotRefreshed
        expr: |
          (
            last_over_time(faultd_topology_last_refresh_successful[2m]) == 0
            or time() - (last_over_time(faultd_topology_last_refresh_success_timestamp_seconds[2m]) > 0) > 86400
          ) * on (job, instance) group_left (prefix) instance:faultd_mqtt:info
        for: 1h
        labels:
          severity: warning
        annotations:
          summary: The topology is no longer refreshed from the routers.
          description: "{{ $labels.instance }} runs on a topology that may lack new links."
          runbook: docs/runbook.md#faultdtopologynotrefreshed

      - alert: FaultdPortStateMissing
        expr: |
          faultd_port_poll_state{state!~"ok|off"}
          * on (job, instance) group_left (prefix) instance:faultd_mqtt:info == 1
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: faultd cannot read ports' state from Prometheus.
          description: "{{ $labels.instance }} finds its Prometheus {{ $labels.state }}, and goes on with probes and syslog."
          runbook: docs/runbook.md#faultdportstatemissing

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
