# A network: you list the routers, the links and where the agents are, and faultd works out the
# probes and their paths. `faultd check topologies/network.yaml` shows what they can see.
version: 1

nodes:
  # Only `id` is required. Agents ping `address`; `lat` and `lon` place the node on the page.
  - {id: ams, address: 192.0.2.1, lat: 52.4, lon: 4.9, labels: {site: Amsterdam}}
  - {id: fra, address: 192.0.2.2, lat: 50.1, lon: 8.7, labels: {site: Frankfurt}}
  - {id: lon, address: 192.0.2.3, lat: 51.5, lon: -0.1, labels: {site: London}}
  - {id: par, address: 192.0.2.4, lat: 48.9, lon: 2.4, labels: {site: Paris}}
  # Three times as likely to break as the others.
  - {id: mil, address: 192.0.2.5, lat: 45.5, lon: 9.2, labels: {site: Milan}, prior: 3}

links:
  # Probes take the cheapest route, so use your routing protocol's costs. This link is `ams--fra`.
  - {ends: [ams, fra], cost: 10}
  # With ports it is `fra:et-1--par:et-7`.
  - {ends: [fra, par], cost: 12, ports: [et-1, et-7]}
  # These two leave London in one duct. If both fail, the duct is named.
  - {ends: [lon, ams], cost: 10, shared_risks: [docklands-duct]}
  - {ends: [lon, par], cost: 11, shared_risks: [docklands-duct]}
  - {ends: [lon, fra], cost: 18}
  # A cost for each direction: from fra, and from mil.
  - {ends: [fra, mil], cost: [14, 16]}
  # Add `state: maintenance` to a link or node while you work on it, and it raises no fault.
  - {ends: [par, mil], cost: 15}

agents:
  # Each probes every other node. The probe from this one to Frankfurt is `ams-1>fra`.
  - {id: ams-1, node: ams}
  - {id: par-1, node: par}
  - {id: fra-1, node: fra, targets: [lon, par]}
