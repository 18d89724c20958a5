apiVersion: 1
providers:
  - name: faultd
    type: file
    options:
      path: /etc/grafana/dashboards
