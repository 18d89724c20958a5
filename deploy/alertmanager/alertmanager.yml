route:
  receiver: tickets
  # One notification for one fault. Agents that go down together share one.
  group_by: [alertname, job, prefix, component]
  # faultd has already waited for the evidence, so there is little to gather.
  group_wait: 2s
  group_interval: 1m
  repeat_interval: 12h
  routes:
    # A component's labels arrive as label_NAME. To send a team its own faults:
    # - matchers: ['label_team="optical"']
    #   receiver: optical
    - matchers: ['severity="critical"']
      receiver: pager

inhibit_rules:
  # Without the broker or the daemon, the rest is only their echo.
  - source_matchers: ['alertname=~"FaultdBrokerLost|FaultdDown"']
    target_matchers: ['alertname=~"FaultdAgentDown|FaultdResultsStopped|FaultdUnexplainedFailures|FaultdBlind"']
    equal: [job, prefix]
  # One cause, one notification: the louder or the more exact alert speaks for the other.
  - source_matchers: ['alertname="FaultdBlind"', 'severity="critical"']
    target_matchers: ['alertname="FaultdResultsStopped"']
    equal: [job, prefix]
  - source_matchers: ['alertname=~"FaultdAgentDown|FaultdProbesCannotRun"']
    target_matchers: ['alertname="FaultdBlind"', 'severity="warning"']
    equal: [job, prefix]

# Put your own receivers here.
receivers:
  - name: pager
    webhook_configs:
      - url: http://127.0.0.1:5001/pager
        send_resolved: true
  - name: tickets
    webhook_configs:
      - url: http://127.0.0.1:5001/tickets
        send_resolved: true
