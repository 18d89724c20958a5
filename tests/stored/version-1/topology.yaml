version: 1
nodes:
  - {id: ams, address: 192.0.2.1, lat: 52.4, lon: 4.9, labels: {site: Amsterdam}}
  - {id: fra, address: 192.0.2.2, prior: 2}
  - {id: par, address: 192.0.2.3}
links:
  - {ends: [ams, fra], cost: [10, 12], shared_risks: [duct]}
  - {ends: [ams, par], cost: 10, shared_risks: [duct]}
  - {ends: [fra, par], cost: 10, ports: [et-1, et-7]}
agents:
  - {id: ams-1, node: ams}
  - {id: fra-1, node: fra}
  - {id: par-1, node: par}
components:
  - {id: shop, kind: service}
probes:
  - {id: shop, agent: ams-1, kind: http, target: "https://shop.example/", to: fra, path: [shop],
     params: {status: 200}, max_rtt_ms: 800, valid_for_s: 600, model: own}
