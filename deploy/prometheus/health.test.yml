# promtool test rules health.test.yml
rule_files: [faultd.rules.yml]
evaluation_interval: 1m

tests:
  - name: a healthy daemon raises nothing, and neither does another job that is down
    interval: 1m
    input_series:
      - {series: 'up{job="node", instance="n"}', values: 0x20}
      - &a_up {series: 'up{job="faultd", instance="a"}', values: 1x20}
      - &a_prefix {series: 'faultd_mqtt_info{job="faultd", instance="a", prefix="eu"}', values: 1x20}
      - &a_connected {series: 'faultd_mqtt_connected{job="faultd", instance="a"}', values: 1x20}
      - {series: 'faultd_results_total{job="faultd", instance="a"}', values: 0+10x20}
      - {series: 'faultd_agent_up{job="faultd", instance="a", agent="ams-1"}', values: 1x20}
      - {series: 'faultd_agent_up{job="faultd", instance="a", agent="fra-1"}', values: 0x20}
      - {series: 'faultd_agent_in_planned_work{job="faultd", instance="a", agent="fra-1"}', values: 1x20}
      - {series: 'faultd_seen_ratio{job="faultd", instance="a"}', values: 0 0.4 0.9x18}
      - {series: 'faultd_probes_unexplained{job="faultd", instance="a"}', values: 0 3 3 0x17}
      - {series: 'faultd_config_last_reload_successful{job="faultd", instance="a"}', values: 1x20}
    promql_expr_test:
      - {expr: 'count_over_time(ALERTS{alertstate="firing"}[1h])', eval_time: 20m, exp_samples: []}

  - name: unexplained failures, a dead agent, a failed reload or save fire through a missed scrape
    interval: 1m
    input_series:
      - {series: 'up{job="faultd", instance="a"}', values: 1x5 0}
      - {series: 'faultd_mqtt_info{job="faultd", instance="a", prefix="eu"}', values: 1x5 stale}
      - {series: 'faultd_agent_up{job="faultd", instance="a", agent="ams-1"}', values: 0x5 stale}
      - {series: 'faultd_probes_unexplained{job="faultd", instance="a"}', values: 3x5 stale}
      - {series: 'faultd_config_last_reload_successful{job="faultd", instance="a"}', values: 0x5 stale}
      - {series: 'faultd_state_last_save_successful{job="faultd", instance="a"}', values: 0x5 stale}
    alert_rule_test:
      - alertname: FaultdStateNotSaved
        eval_time: 6m
        exp_alerts:
          - exp_labels: {job: faultd, prefix: eu, instance: a, severity: warning}
            exp_annotations:
              summary: faultd cannot write its state.
              description: a still finds faults, but a restart would lose what it has learned.
              runbook: docs/runbook.md#faultdstatenotsaved
      - alertname: FaultdUnexplainedFailures
        eval_time: 6m
        exp_alerts:
          - exp_labels: {job: faultd, prefix: eu, severity: warning}
            exp_annotations:
              summary: Probes are failing, and no component accounts for them.
              description: "Failing probes in eu that no fault explains: 3."
              runbook: docs/runbook.md#faultdunexplainedfailures
      - alertname: FaultdAgentDown
        eval_time: 6m
        exp_alerts:
          - exp_labels: {job: faultd, prefix: eu, agent: ams-1, severity: warning}
            exp_annotations:
              summary: An agent does not answer.
              description: Agent ams-1 is down, so what only its probes cross is not watched.
              runbook: docs/runbook.md#faultdagentdown
      - alertname: FaultdReloadFailed
        eval_time: 6m
        exp_alerts:
          - exp_labels: {job: faultd, prefix: eu, instance: a, severity: warning}
            exp_annotations:
              summary: faultd refused its new settings or topology.
              description: a runs on its old files, and would not start on the new ones.
              runbook: docs/runbook.md#faultdreloadfailed
      - {alertname: FaultdDown, eval_time: 6m, exp_alerts: []}

  - name: a lost broker is not also reported as stopped results
    interval: 1m
    input_series:
      - *a_up
      - *a_prefix
      - {series: 'faultd_mqtt_connected{job="faultd", instance="a"}', values: 1 0x19}
      - {series: 'faultd_results_total{job="faultd", instance="a"}', values: 10x20}
    alert_rule_test:
      - alertname: FaultdBrokerLost
        eval_time: 2m
        exp_alerts:
          - exp_labels: {job: faultd, prefix: eu, severity: critical}
            exp_annotations:
              summary: faultd cannot reach its MQTT broker.
              description: No daemon of eu is subscribed, so no new fault will be found.
              runbook: docs/runbook.md#faultdbrokerlost
      - {alertname: FaultdResultsStopped, eval_time: 20m, exp_alerts: []}

  - name: seeing part of the network warns, and seeing under half is critical
    interval: 1m
    input_series:
      - *a_up
      - *a_prefix
      - *a_connected
      - {series: 'faultd_seen_ratio{job="faultd", instance="a"}', values: 0.8x9 0.2x9}
      - {series: 'faultd_probes_errored{job="faultd", instance="a"}', values: 30x20}
    alert_rule_test:
      - alertname: FaultdBlind
        eval_time: 6m
        exp_alerts:
          - exp_labels: {job: faultd, prefix: eu, severity: warning}
            exp_annotations:
              summary: faultd cannot see part of the network.
              description: faultd sees 80% of the components of eu. A fault in the rest would be missed.
              runbook: docs/runbook.md#faultdblind
      - alertname: FaultdBlind
        eval_time: 14m
        exp_alerts:
          - exp_labels: {job: faultd, prefix: eu, severity: critical}
            exp_annotations:
              summary: faultd cannot see part of the network.
              description: faultd sees 20% of the components of eu. A fault in the rest would be missed.
              runbook: docs/runbook.md#faultdblind
      - alertname: FaultdProbesCannotRun
        eval_time: 6m
        exp_alerts:
          - exp_labels: {job: faultd, prefix: eu, severity: warning}
            exp_annotations:
              summary: Agents answer with errors and not measurements.
              description: "Probes in eu that their agents cannot run: 30."
              runbook: docs/runbook.md#faultdprobescannotrun

  - name: results stop
    interval: 1m
    input_series:
      - *a_up
      - *a_prefix
      - *a_connected
      - {series: 'faultd_results_total{job="faultd", instance="a"}', values: 0+10x5 50x15}
    alert_rule_test:
      - {alertname: FaultdResultsStopped, eval_time: 10m, exp_alerts: []}
      - alertname: FaultdResultsStopped
        eval_time: 16m
        exp_alerts:
          - exp_labels: {job: faultd, prefix: eu, severity: critical}
            exp_annotations:
              summary: faultd is connected, but no results arrive.
              description: No result has been accepted in eu for 5 minutes or more.
              runbook: docs/runbook.md#faultdresultsstopped

  - name: one replica down is a warning, and both are one critical alert
    interval: 1m
    input_series:
      - {series: 'up{job="faultd", instance="a"}', values: 1x10 0x9}
      - {series: 'faultd_mqtt_info{job="faultd", instance="a", prefix="eu"}', values: 1x10 stale}
      - {series: 'faultd_mqtt_connected{job="faultd", instance="a"}', values: 1x10 stale}
      - {series: 'up{job="faultd", instance="b"}', values: 1 0x19}
      - {series: 'faultd_mqtt_info{job="faultd", instance="b", prefix="eu"}', values: 1 stale}
      - {series: 'faultd_mqtt_connected{job="faultd", instance="b"}', values: 1 stale}
    alert_rule_test:
      - {alertname: FaultdDown, eval_time: 10m, exp_alerts: []}
      - alertname: FaultdReplicaDown
        eval_time: 10m
        exp_alerts:
          - exp_labels: {job: faultd, prefix: eu, instance: b, severity: warning}
            exp_annotations:
              summary: A replica is down or has lost the broker.
              description: b cannot take over. Another replica still watches eu.
              runbook: docs/runbook.md#faultdreplicadown
      - {alertname: FaultdReplicaDown, eval_time: 20m, exp_alerts: []}
      - alertname: FaultdDown
        eval_time: 20m
        exp_alerts:
          - exp_labels: {job: faultd, prefix: eu, severity: critical}
            exp_annotations:
              summary: faultd is down.
              description: No daemon of eu answers Prometheus, so no new fault will be reported.
              runbook: docs/runbook.md#faultddown

  - name: a daemon that has never answered is down
    interval: 1m
    input_series:
      - {series: 'up{job="faultd", instance="a"}', values: 0x5}
    promql_expr_test:
      - expr: ALERTS
        eval_time: 5m
        exp_samples:
          - {labels: 'ALERTS{alertname="FaultdDown", alertstate="firing", job="faultd", severity="critical"}', value: 1}

  - name: a refresh that keeps failing alerts, as does one that stopped, but not one never set up
    interval: 1m
    input_series:
      - {series: 'faultd_mqtt_info{job="faultd", instance="a", prefix="eu"}', values: 1x1520}
      - {series: 'faultd_mqtt_info{job="faultd", instance="b", prefix="eu"}', values: 1x1520}
      - {series: 'faultd_topology_last_refresh_successful{job="faultd", instance="a"}', values: 0x70 1x1450}
      - {series: 'faultd_topology_last_refresh_success_timestamp_seconds{job="faultd", instance="a"}', values: 1x1520}
      - {series: 'faultd_topology_last_refresh_success_timestamp_seconds{job="faultd", instance="b"}', values: 0x1520}
    alert_rule_test:
      - {alertname: FaultdTopologyNotRefreshed, eval_time: 50m, exp_alerts: []}
      - alertname: FaultdTopologyNotRefreshed
        eval_time: 65m
        exp_alerts: &not_refreshed
          - exp_labels: {job: faultd, prefix: eu, instance: a, severity: warning}
            exp_annotations:
              summary: The topology is no longer refreshed from the routers.
              description: a runs on a topology that may lack new links.
              runbook: docs/runbook.md#faultdtopologynotrefreshed
      - {alertname: FaultdTopologyNotRefreshed, eval_time: 20h, exp_alerts: []}
      - {alertname: FaultdTopologyNotRefreshed, eval_time: 25h10m, exp_alerts: *not_refreshed}

  - name: only a poll that goes wrong is a warning
    interval: 1m
    input_series:
      - {series: 'faultd_mqtt_info{job="faultd", instance="a", prefix="eu"}', values: 1x30}
      - {series: 'faultd_port_poll_state{job="faultd", instance="a", state="ok"}', values: 1x14 0x15}
      - {series: 'faultd_port_poll_state{job="faultd", instance="a", state="stale"}', values: 0x14 1x15}
    alert_rule_test:
      - {alertname: FaultdPortStateMissing, eval_time: 14m, exp_alerts: []}
      - alertname: FaultdPortStateMissing
        eval_time: 27m
        exp_alerts:
          - exp_labels: {job: faultd, prefix: eu, instance: a, state: stale, severity: warning}
            exp_annotations:
              summary: faultd cannot read ports' state from Prometheus.
              description: a finds its Prometheus stale, and goes on with probes and syslog.
              runbook: docs/runbook.md#faultdportstatemissing
