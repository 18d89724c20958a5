# A data-centre fabric: every leaf is joined to every spine, so all routes between leaves have
# equal-cost alternatives. An agent runs in each rack.
version: 1

nodes:
  - {id: spine1, address: 192.0.2.1, labels: {role: spine}}
  - {id: spine2, address: 192.0.2.2, labels: {role: spine}}
  - {id: spine3, address: 192.0.2.3, labels: {role: spine}}
  - {id: leaf1, address: 192.0.2.11, labels: {role: leaf, rack: r1}}
  - {id: leaf2, address: 192.0.2.12, labels: {role: leaf, rack: r2}}
  - {id: leaf3, address: 192.0.2.13, labels: {role: leaf, rack: r3}}
  - {id: leaf4, address: 192.0.2.14, labels: {role: leaf, rack: r4}}
  - {id: leaf5, address: 192.0.2.15, labels: {role: leaf, rack: r5}}
  - {id: leaf6, address: 192.0.2.16, labels: {role: leaf, rack: r6}}

links:
  - {ends: [leaf1, spine1], ports: [et-49, et-1]}
  - {ends: [leaf1, spine2], ports: [et-50, et-1]}
  - {ends: [leaf1, spine3], ports: [et-51, et-1]}
  - {ends: [leaf2, spine1], ports: [et-49, et-2]}
  - {ends: [leaf2, spine2], ports: [et-50, et-2]}
  - {ends: [leaf2, spine3], ports: [et-51, et-2]}
  - {ends: [leaf3, spine1], ports: [et-49, et-3]}
  - {ends: [leaf3, spine2], ports: [et-50, et-3]}
  - {ends: [leaf3, spine3], ports: [et-51, et-3]}
  - {ends: [leaf4, spine1], ports: [et-49, et-4]}
  - {ends: [leaf4, spine2], ports: [et-50, et-4]}
  - {ends: [leaf4, spine3], ports: [et-51, et-4]}
  - {ends: [leaf5, spine1], ports: [et-49, et-5]}
  - {ends: [leaf5, spine2], ports: [et-50, et-5]}
  - {ends: [leaf5, spine3], ports: [et-51, et-5]}
  - {ends: [leaf6, spine1], ports: [et-49, et-6]}
  - {ends: [leaf6, spine2], ports: [et-50, et-6]}
  - {ends: [leaf6, spine3], ports: [et-51, et-6]}

agents:
  - {id: rack1, node: leaf1, address: 198.51.100.1}
  - {id: rack2, node: leaf2, address: 198.51.100.2}
  - {id: rack3, node: leaf3, address: 198.51.100.3}
  - {id: rack4, node: leaf4, address: 198.51.100.4}
  - {id: rack5, node: leaf5, address: 198.51.100.5}
  - {id: rack6, node: leaf6, address: 198.51.100.6}

mesh:
  # A ping to every switch. Between two leaves it stays on one spine, and nobody knows which.
  - {kind: icmp}
  # Each flow has its own source port, so together they reach every spine.
  - {kind: udp, flows: 8}
