# The whole stack on one Linux host:
#   TOPOLOGY=$PWD/topology.yaml docker compose -f deploy/compose.yaml up
# All share the host's network and listen on its loopback. So the files beside this one serve
# unchanged, and the agent probes what the host can reach.
name: faultd

x-service: &service
  network_mode: host
  restart: unless-stopped
  security_opt: ["no-new-privileges:true"]

x-faultd: &faultd
  <<: *service
  build: {context: .., dockerfile: deploy/Containerfile}
  read_only: true
  cap_drop: [ALL]
  depends_on: [mosquitto]

x-topology: &topology
  type: bind
  source: ${TOPOLOGY:?set it to the absolute path of a topology file}
  target: /etc/faultd/topology.yaml
  read_only: true

services:
  mosquitto:
    <<: *service
    image: docker.io/library/eclipse-mosquitto:2
    configs: [{source: mosquitto, target: /mosquitto/config/mosquitto.conf}]

  faultd:
    <<: *faultd
    command:
      - run
      - --topology=/etc/faultd/topology.yaml
      - --broker=mqtt://127.0.0.1:1883
      - --state-dir=/var/lib/faultd
    volumes: [*topology, "faultd:/var/lib/faultd"]

  # Started by `--profile agent`, with AGENT set to its id in the topology. For ICMP, the host's
  # net.ipv4.ping_group_range must include 65534.
  agent:
    <<: *faultd
    profiles: [agent]
    command:
      - agent
      - --id=${AGENT:-}
      - --topology=/etc/faultd/topology.yaml
      - --broker=mqtt://127.0.0.1:1883
    volumes: [*topology]

  # Started by `--profile syslog`. It hears 127.0.0.1:5514: see docs/devices.md.
  syslog:
    <<: *faultd
    profiles: [syslog]
    command: [syslog, "--listen=127.0.0.1:5514", "--broker=mqtt://127.0.0.1:1883"]

  prometheus:
    <<: *service
    image: docker.io/prom/prometheus:v2.53.4
    command:
      - --config.file=/etc/prometheus/prometheus.yml
      - --storage.tsdb.path=/prometheus
      - --web.listen-address=127.0.0.1:9090
    volumes: ["./prometheus:/etc/prometheus:ro", "prometheus:/prometheus"]

  alertmanager:
    <<: *service
    image: docker.io/prom/alertmanager:v0.28.1
    command:
      - --config.file=/etc/alertmanager/alertmanager.yml
      - --storage.path=/alertmanager
      - --web.listen-address=127.0.0.1:9093
      - --cluster.listen-address=
    volumes: ["./alertmanager:/etc/alertmanager:ro", "alertmanager:/alertmanager"]

  grafana:
    <<: *service
    image: docker.io/grafana/grafana:11.6.0
    environment:
      GF_SERVER_HTTP_ADDR: 127.0.0.1
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_ANALYTICS_CHECK_FOR_UPDATES: "false"
      GF_ANALYTICS_CHECK_FOR_PLUGIN_UPDATES: "false"
      GF_PLUGINS_PREINSTALL_DISABLED: "true"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/faultd.json
    volumes:
      - ./grafana/provisioning:/etc/grafana/provisioning:ro
      - ./grafana/dashboards:/etc/grafana/dashboards:ro
      - grafana:/var/lib/grafana

configs:
  # For agents on other hosts, use mosquitto/faultd.conf, which has TLS, passwords and an ACL.
  mosquitto:
    content: |
      listener 1883 127.0.0.1
      allow_anonymous true
      set_tcp_nodelay true
      max_queued_messages 1000000

volumes:
  faultd:
  prometheus:
  alertmanager:
  grafana:
