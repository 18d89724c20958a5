# promtool test rules faults.test.yml
rule_files: [faultd.rules.yml]
evaluation_interval: 1m

# In `values`, "stale" ends a series, as a failed scrape does.
tests:
  - name: two replicas give one alert, with the component's labels, and it ends with the fault
    interval: 1m
    input_series:
      - {series: 'up{job="faultd", instance="a"}', values: 1x9}
      - {series: 'up{job="faultd", instance="b"}', values: 1x9}
      - {series: 'faultd_mqtt_info{job="faultd", instance="a", prefix="eu"}', values: 1x9}
      - {series: 'faultd_mqtt_info{job="faultd", instance="b", prefix="eu"}', values: 1x9}
      - {series: 'faultd_mqtt_connected{job="faultd", instance="a"}', values: 1x9}
      - {series: 'faultd_mqtt_connected{job="faultd", instance="b"}', values: 1x9}
      - {series: 'faultd_fault{job="faultd", instance="a", component="x--y", kind="link"}', values: _ 1 1 stale}
      - {series: 'faultd_fault{job="faultd", instance="b", component="x--y", kind="link"}', values: _ 1 1 stale}
      - {series: 'faultd_fault_symptom{job="faultd", instance="a", component="x--y", symptom="down"}', values: _ 1 1 stale}
      - {series: 'faultd_fault_symptom{job="faultd", instance="b", component="x--y", symptom="down"}', values: _ 1 1 stale}
      - {series: 'faultd_component_info{job="faultd", instance="a", component="x--y", label_team="optical"}', values: 1x9}
      - {series: 'faultd_component_info{job="faultd", instance="b", component="x--y", label_team="optical"}', values: 1x9}
      - {series: 'faultd_fault_probability{job="faultd", instance="a", component="x--y"}', values: _ 0.97 0.97 stale}
      - {series: 'faultd_fault_failing_probes{job="faultd", instance="a", component="x--y"}', values: _ 58 58 stale}
      - {series: 'faultd_fault_alternative_info{job="faultd", instance="a", component="x--y", alternative="y"}', values: _ 1 1 stale}
      - {series: 'faultd_fault_alternative_info{job="faultd", instance="b", component="x--y", alternative="y"}', values: _ 1 1 stale}
      - {series: 'faultd_fault_alternative_info{job="faultd", instance="a", component="x--y", alternative="duct"}', values: _ 1 1 stale}
    alert_rule_test:
      - {alertname: FaultdFault, eval_time: 0m, exp_alerts: []}
      - alertname: FaultdFault
        eval_time: 1m
        exp_alerts:
          - exp_labels: {job: faultd, prefix: eu, component: x--y, kind: link, label_team: optical, severity: critical}
            exp_annotations:
              summary: A component of the network is broken.
              runbook: docs/runbook.md#faultdfault
              page: ""
              description: "One of duct, x--y, y is broken (down). Probability: 97%. Failing probes: 58."
      - {alertname: FaultdFault, eval_time: 3m, exp_alerts: []}

  - name: regions with one component id stay apart, and the symptom sets the severity
    interval: 1m
    input_series:
      - {series: 'up{job="faultd", instance="a"}', values: 1x9}
      - {series: 'up{job="faultd", instance="b"}', values: 1 1 0x7}
      - {series: 'faultd_mqtt_info{job="faultd", instance="a", prefix="eu"}', values: 1x9}
      - {series: 'faultd_mqtt_info{job="faultd", instance="b", prefix="us"}', values: 1 1 stale}
      - {series: 'faultd_mqtt_connected{job="faultd", instance="a"}', values: 1x9}
      - {series: 'faultd_mqtt_connected{job="faultd", instance="b"}', values: 1 1 stale}
      - {series: 'faultd_fault{job="faultd", instance="a", component="core", kind="node"}', values: 1 1 stale}
      - {series: 'faultd_fault{job="faultd", instance="b", component="core", kind="node"}', values: 1 1 stale}
      - {series: 'faultd_fault_symptom{job="faultd", instance="a", component="core", symptom="loss"}', values: 1 1 stale}
      - {series: 'faultd_fault_symptom{job="faultd", instance="b", component="core", symptom="latency"}', values: 1 1 stale}
      - {series: 'faultd_component_info{job="faultd", instance="a", component="core"}', values: 1 1 stale}
      - {series: 'faultd_component_info{job="faultd", instance="b", component="core"}', values: 1 1 stale}
    promql_expr_test:
      - expr: count by (prefix, severity) (ALERTS{alertname="FaultdFault"})
        eval_time: 1m
        exp_samples:
          - {labels: '{prefix="eu", severity="critical"}', value: 1}
          - {labels: '{prefix="us", severity="warning"}', value: 1}
      # One region's healthy daemon does not speak for the other, which is down.
      - expr: count by (prefix) (ALERTS{alertname="FaultdFault"})
        eval_time: 9m
        exp_samples: [{labels: '{prefix="us"}', value: 1}]

  - name: a missed scrape, a restart without state and a lost broker leave the alert firing
    interval: 1m
    input_series:
      - {series: 'up{job="faultd", instance="a"}', values: 1 0 1 1 1 1 1 1}
      - {series: 'faultd_mqtt_info{job="faultd", instance="a", prefix="eu"}', values: 1 stale 1 1 1 1 1 1}
      - {series: 'process_start_time_seconds{job="faultd", instance="a"}', values: -99 stale -99 170 170 170 170 170}
      - {series: 'faultd_mqtt_connected{job="faultd", instance="a"}', values: 1 stale 1 1 1 0 1 1}
      - {series: 'faultd_fault{job="faultd", instance="a", component="x", kind="node"}', values: 1 stale 1 stale 1 stale 1 stale}
      - {series: 'faultd_fault_symptom{job="faultd", instance="a", component="x", symptom="down"}', values: 1 stale 1 stale 1 stale 1 stale}
      - {series: 'faultd_component_info{job="faultd", instance="a", component="x"}', values: 1 stale 1 stale 1 stale 1 stale}
    promql_expr_test:
      - expr: sum(count_over_time(ALERTS{alertname="FaultdFault"}[1h]))
        eval_time: 6m
        exp_samples: [{labels: "{}", value: 7}]
    alert_rule_test:
      - {alertname: FaultdFault, eval_time: 7m, exp_alerts: []}

  - name: severity rises once and does not fall, and the next fault starts afresh
    interval: 1m
    input_series:
      - {series: 'up{job="faultd", instance="a"}', values: 1x9}
      - {series: 'faultd_mqtt_info{job="faultd", instance="a", prefix="eu"}', values: 1x9}
      - {series: 'faultd_mqtt_connected{job="faultd", instance="a"}', values: 1x9}
      - {series: 'faultd_component_info{job="faultd", instance="a", component="x"}', values: 1x9}
      - {series: 'faultd_fault{job="faultd", instance="a", component="x", kind="node"}', values: 1 1 1 1 1 stale 1}
      - {series: 'faultd_fault_symptom{job="faultd", instance="a", component="x", symptom="latency"}', values: 1 stale 1 stale 1 stale 1}
      - {series: 'faultd_fault_symptom{job="faultd", instance="a", component="x", symptom="loss"}', values: _ 1 stale 1 stale}
    promql_expr_test:
      - expr: sum by (severity) (count_over_time(ALERTS{alertname="FaultdFault"}[1h]))
        eval_time: 6m
        exp_samples:
          - {labels: '{severity="warning"}', value: 2}
          - {labels: '{severity="critical"}', value: 4}

  - name: loss under 1% is a warning, and the description has rate, direction and class
    interval: 1m
    input_series:
      - &up {series: 'up{job="faultd", instance="a"}', values: 1x9}
      - &prefix {series: 'faultd_mqtt_info{job="faultd", instance="a", prefix="eu"}', values: 1x9}
      - &connected {series: 'faultd_mqtt_connected{job="faultd", instance="a"}', values: 1x9}
      - &labels {series: 'faultd_component_info{job="faultd", instance="a", component="x--y"}', values: 1x9}
      - &fault {series: 'faultd_fault{job="faultd", instance="a", component="x--y", kind="link"}', values: 1x9}
      - {series: 'faultd_fault_symptom{job="faultd", instance="a", component="x--y", symptom="loss"}', values: 1x9}
      - {series: 'faultd_fault_loss_ratio{job="faultd", instance="a", component="x--y"}', values: 0.004 0.02}
      - {series: 'faultd_fault_direction_info{job="faultd", instance="a", component="x--y", source="y", target="x"}', values: 1 stale}
      - {series: 'faultd_fault_class_info{job="faultd", instance="a", component="x--y", probes="large"}', values: 1 1}
      - {series: 'faultd_fault_largest_packet_bytes{job="faultd", instance="a", component="x--y"}', values: _ 1400}
      - {series: 'faultd_page_info{job="faultd", instance="a", url="https://noc.example/faultd"}', values: 1 1}
      - {series: 'faultd_fault_start_time_seconds{job="faultd", instance="a", component="x--y"}', values: 1767225600.2 stale}
      - {series: 'faultd_fault_flapping{job="faultd", instance="a", component="x--y"}', values: 0 1}
    alert_rule_test:
      - alertname: FaultdFault
        eval_time: 0m
        exp_alerts:
          - exp_labels: {job: faultd, prefix: eu, component: x--y, kind: link, severity: warning}
            exp_annotations:
              summary: A component of the network is broken.
              runbook: docs/runbook.md#faultdfault
              page: https://noc.example/faultd/#fault=x--y&at=1767225600
              description: link x--y is broken (loss). It loses 0.4% of packets. Only from y to x. Only for large probes.
      - alertname: FaultdFault
        eval_time: 1m
        exp_alerts:
          - exp_labels: {job: faultd, prefix: eu, component: x--y, kind: link, severity: critical}
            exp_annotations:
              summary: A component of the network is broken.
              runbook: docs/runbook.md#faultdfault
              page: https://noc.example/faultd/#fault=x--y
              description: link x--y is broken (loss). It loses 2% of packets. Only packets over 1400 bytes. It flaps.

  - name: a bypassed link warns only if it may be down
    interval: 1m
    input_series:
      - *up
      - *prefix
      - *connected
      - *labels
      - {series: 'faultd_component_info{job="faultd", instance="a", component="x--z", label_team="optical"}', values: 1x9}
      - {series: 'faultd_bypassed{job="faultd", instance="a", component="x--y"}', values: 1x9}
      - {series: 'faultd_bypassed{job="faultd", instance="a", component="x--z"}', values: 1x9}
      - {series: 'faultd_bypassed_unknown{job="faultd", instance="a", component="x--z"}', values: 1x9}
    promql_expr_test:
      - {expr: 'ALERTS{component="x--y"}', eval_time: 5m, exp_samples: []}
    alert_rule_test:
      - alertname: FaultdLinkInDoubt
        eval_time: 5m
        exp_alerts:
          - exp_labels: {job: faultd, prefix: eu, component: x--z, label_team: optical, severity: warning}
            exp_annotations:
              summary: Routing avoids a link, and faultd cannot tell whether it works.
              description: Link x--z is out of use, and its addresses have never answered. It may be down.
              runbook: docs/runbook.md#faultdlinkindoubt

  - name: a daemon that is taken out of Prometheus takes its faults along
    interval: 1m
    input_series:
      - {series: 'up{job="faultd", instance="a"}', values: 1 0 stale}
      - {series: 'faultd_mqtt_info{job="faultd", instance="a", prefix="eu"}', values: 1 stale}
      - {series: 'faultd_mqtt_connected{job="faultd", instance="a"}', values: 1 stale}
      - {series: 'faultd_component_info{job="faultd", instance="a", component="x"}', values: 1 stale}
      - {series: 'faultd_fault{job="faultd", instance="a", component="x", kind="node"}', values: 1 stale}
      - {series: 'faultd_fault_symptom{job="faultd", instance="a", component="x", symptom="down"}', values: 1 stale}
    promql_expr_test:
      - {expr: 'count(ALERTS{alertname="FaultdFault"})', eval_time: 1m, exp_samples: [{labels: "{}", value: 1}]}
      - {expr: ALERTS, eval_time: 2m, exp_samples: []}

  - name: quotes, markup and line breaks in an id stay text
    interval: 1m
    input_series:
      - {series: 'up{job="faultd", instance="a"}', values: "1"}
      - {series: 'faultd_mqtt_info{job="faultd", instance="a", prefix="eu"}', values: "1"}
      - {series: 'faultd_mqtt_connected{job="faultd", instance="a"}', values: "1"}
      - {series: 'faultd_page_info{job="faultd", instance="a", url="http://a"}', values: "1"}
      - {series: 'faultd_component_info{job="faultd", instance="a", component="<b>\"}\n{{.}}"}', values: "1"}
      - {series: 'faultd_fault{job="faultd", instance="a", component="<b>\"}\n{{.}}", kind="node"}', values: "1"}
      - {series: 'faultd_fault_symptom{job="faultd", instance="a", component="<b>\"}\n{{.}}", symptom="jitter"}', values: "1"}
    alert_rule_test:
      - alertname: FaultdFault
        eval_time: 0m
        exp_alerts:
          - exp_labels: {job: faultd, prefix: eu, component: "<b>\"}\n{{.}}", kind: node, severity: warning}
            exp_annotations:
              summary: A component of the network is broken.
              runbook: docs/runbook.md#faultdfault
              page: http://a/#fault=%3Cb%3E%22%7D%0A%7B%7B.%7D%7D
              description: "node <b>\"}\n{{.}} is broken (jitter)."

  - name: a port that was shut on purpose is a warning until probes fail for it
    interval: 1m
    input_series:
      - {series: 'up{job="faultd", instance="a"}', values: 1x9}
      - {series: 'faultd_mqtt_info{job="faultd", instance="a", prefix="eu"}', values: 1x9}
      - {series: 'faultd_mqtt_connected{job="faultd", instance="a"}', values: 1x9}
      - {series: 'faultd_fault{job="faultd", instance="a", component="x--y", kind="link"}', values: 1x9}
      - {series: 'faultd_fault_symptom{job="faultd", instance="a", component="x--y", symptom="down"}', values: 1x9}
      - {series: 'faultd_component_info{job="faultd", instance="a", component="x--y"}', values: 1x9}
      - {series: 'faultd_fault_shut{job="faultd", instance="a", component="x--y"}', values: 1x9}
      - {series: 'faultd_fault_failing_probes{job="faultd", instance="a", component="x--y"}', values: 0 0 3x7}
    alert_rule_test:
      - alertname: FaultdFault
        eval_time: 1m
        exp_alerts:
          - exp_labels: {job: faultd, prefix: eu, component: x--y, kind: link, severity: warning}
            exp_annotations:
              summary: A component of the network is broken.
              runbook: docs/runbook.md#faultdfault
              page: ""
              description: "link x--y is broken (down). Its port was shut on purpose. Failing probes: 0."
    promql_expr_test:
      - expr: count by (severity) (ALERTS{alertname="FaultdFault"})
        eval_time: 3m
        exp_samples: [{labels: '{severity="critical"}', value: 1}]

  - name: a burst that the daemon holds back raises nothing, and a fault that lasts does
    interval: 1m
    input_series:
      - {series: 'up{job="faultd", instance="a"}', values: 1x9}
      - {series: 'faultd_mqtt_info{job="faultd", instance="a", prefix="eu"}', values: 1x9}
      - {series: 'faultd_mqtt_connected{job="faultd", instance="a"}', values: 1x9}
      - {series: 'faultd_fault{job="faultd", instance="a", component="x--y", kind="link"}', values: 1x9}
      - {series: 'faultd_fault_symptom{job="faultd", instance="a", component="x--y", symptom="down"}', values: 1x9}
      - {series: 'faultd_component_info{job="faultd", instance="a", component="x--y"}', values: 1x9}
      - {series: 'faultd_fault_held{job="faultd", instance="a", component="x--y"}', values: 1 1 0x7}
    promql_expr_test:
      - {expr: 'ALERTS{alertname="FaultdFault"}', eval_time: 1m, exp_samples: []}
      - expr: count by (severity) (ALERTS{alertname="FaultdFault"})
        eval_time: 2m
        exp_samples: [{labels: '{severity="critical"}', value: 1}]

  - name: an unlisted link is a warning once it has stayed
    interval: 1m
    input_series:
      - {series: 'faultd_mqtt_info{job="faultd", instance="a", prefix="eu"}', values: 1x20}
      - {series: 'faultd_unlisted_info{job="faultd", instance="a", component="unlisted:x--y"}', values: 1x20}
    alert_rule_test:
      - {alertname: FaultdUnlistedLink, eval_time: 10m, exp_alerts: []}
      - alertname: FaultdUnlistedLink
        eval_time: 16m
        exp_alerts:
          - exp_labels: {job: faultd, prefix: eu, component: "unlisted:x--y", severity: warning}
            exp_annotations:
              summary: Traffic takes a link that the topology lacks.
              description: Traces show unlisted:x--y, which is not in the topology file.
              runbook: docs/runbook.md#faultdunlistedlink
