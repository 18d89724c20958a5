global:
  # faultd names a fault in seconds, so these two are most of the time to a page.
  scrape_interval: 5s
  evaluation_interval: 5s

rule_files:
  - faultd.rules.yml

alerting:
  alertmanagers:
    - static_configs:
        - targets: ["127.0.0.1:9093"]

scrape_configs:
  # List every daemon here, replicas and regions alike. Each reports its own MQTT prefix.
  - job_name: faultd
    static_configs:
      - targets: ["127.0.0.1:21469"]
