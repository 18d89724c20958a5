# Probes and what they depend on: for services, radio links, or any path that faultd cannot route.
version: 1

components:
  # `kind` is your own word; it becomes a label of the alert.
  - {id: office-uplink, kind: link}
  - {id: branch-uplink, kind: link}
  - {id: dns-1, kind: service, prior: 3}  # three times as likely to break as the others
  - {id: lb, kind: service, labels: {team: platform}}
  - {id: web-1, kind: server}
  - {id: web-2, kind: server}
  - {id: database, kind: service, labels: {team: data}}

probes:
  - id: resolve
    agent: office
    kind: dns
    target: 192.0.2.53
    params: {name: shop.example}
    path: [office-uplink, dns-1]

  - id: shop-from-office
    agent: office
    kind: http
    target: https://shop.example/health
    # The share of tries that cross each: the balancer sends half to either server.
    path: {office-uplink: 1, dns-1: 1, lb: 1, web-1: 0.5, web-2: 0.5, database: 1}
    max_rtt_ms: 800  # failing above this, whatever its baseline

  - id: shop-from-branch
    agent: branch
    kind: http
    target: https://shop.example/health
    path: {branch-uplink: 1, dns-1: 1, lb: 1, web-1: 0.5, web-2: 0.5, database: 1}

  # Probes that go straight to one part tell it from the rest.
  - {id: lb-ping, agent: branch, kind: icmp, target: 192.0.2.80, path: [branch-uplink, lb]}
  - {id: web-1-port, agent: office, kind: tcp, target: 192.0.2.81, params: {port: 8080},
     path: [office-uplink, web-1]}
  - {id: web-2-port, agent: office, kind: tcp, target: 192.0.2.82, params: {port: 8080},
     path: [office-uplink, web-2]}

  # With no agent it is never requested: your own check sends it whenever its state changes.
  - {id: replication, path: [database], valid_for_s: forever}
