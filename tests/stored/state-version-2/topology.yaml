version: 1
nodes:
  - {id: ams, address: 192.0.2.1}
  - {id: fra, address: 192.0.2.2}
  - {id: par, address: 192.0.2.3}
links:
  - {ends: [ams, fra], addresses: [198.51.100.0, 198.51.100.1]}
  - {ends: [ams, par], addresses: [198.51.100.2, 198.51.100.3]}
  - {ends: [fra, par], addresses: [198.51.100.4, 198.51.100.5]}
agents:
  - {id: ams-1, node: ams}
  - {id: fra-1, node: fra}
  - {id: par-1, node: par}
