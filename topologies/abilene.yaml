# Abilene, the Internet2 backbone in the United States: 11 routers and 14 links.
# From the Internet Topology Zoo (Knight, Nguyen, Falkner, Bowden and Roughan, 2011; CC BY 4.0), as
# packaged in TopoHub (Piotr Jurkiewicz; MIT).
# Added here: each link's cost is its length in kilometres, the addresses are from a range kept for
# documentation, and the agents stand where they tell most components apart.
version: 1

nodes:
  - {id: atlanta, address: 192.0.2.1, lat: 33.75, lon: -84.39, labels: {site: Atlanta}}
  - {id: chicago, address: 192.0.2.2, lat: 41.85, lon: -87.65, labels: {site: Chicago}}
  - {id: denver, address: 192.0.2.3, lat: 39.74, lon: -104.98, labels: {site: Denver}}
  - {id: houston, address: 192.0.2.4, lat: 29.76, lon: -95.36, labels: {site: Houston}}
  - {id: indianapolis, address: 192.0.2.5, lat: 39.77, lon: -86.16, labels: {site: Indianapolis}}
  - {id: kansas-city, address: 192.0.2.6, lat: 39.11, lon: -94.63, labels: {site: Kansas City}}
  - {id: los-angeles, address: 192.0.2.7, lat: 34.05, lon: -118.24, labels: {site: Los Angeles}}
  - {id: new-york, address: 192.0.2.8, lat: 40.71, lon: -74.01, labels: {site: New York}}
  - {id: seattle, address: 192.0.2.9, lat: 47.61, lon: -122.33, labels: {site: Seattle}}
  - {id: sunnyvale, address: 192.0.2.10, lat: 37.37, lon: -122.04, labels: {site: Sunnyvale}}
  - {id: washington, address: 192.0.2.11, lat: 38.9, lon: -77.04, labels: {site: Washington DC}}

links:
  - {ends: [atlanta, houston], cost: 1128}
  - {ends: [atlanta, indianapolis], cost: 688}
  - {ends: [atlanta, washington], cost: 872}
  - {ends: [chicago, indianapolis], cost: 263}
  - {ends: [chicago, new-york], cost: 1146}
  - {ends: [denver, kansas-city], cost: 892}
  - {ends: [denver, seattle], cost: 1642}
  - {ends: [denver, sunnyvale], cost: 1504}
  - {ends: [houston, kansas-city], cost: 1042}
  - {ends: [houston, los-angeles], cost: 2207}
  - {ends: [indianapolis, kansas-city], cost: 731}
  - {ends: [los-angeles, sunnyvale], cost: 503}
  - {ends: [new-york, washington], cost: 329}
  - {ends: [seattle, sunnyvale], cost: 1139}

agents:
  - {id: chicago-1, node: chicago}
  - {id: los-angeles-1, node: los-angeles}
  - {id: seattle-1, node: seattle}
  - {id: washington-1, node: washington}
