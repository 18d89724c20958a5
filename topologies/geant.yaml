# GEANT, the European research backbone, in 2012: 37 routers and 58 links.
# From the Internet Topology Zoo (Knight, Nguyen, Falkner, Bowden and Roughan, 2011; CC BY 4.0), as
# packaged in TopoHub (Piotr Jurkiewicz; MIT).
# Added here: each link's cost is its length in kilometres, the addresses are from ranges kept for
# documentation, and the agents stand where they tell most components apart.
version: 1

nodes:
  - {id: AT, address: 192.0.2.1, lat: 48.21, lon: 16.37, labels: {site: Austria}}
  - {id: BE, address: 192.0.2.2, lat: 50.85, lon: 4.35, labels: {site: Belgium}}
  - {id: BG, address: 192.0.2.3, lat: 42.7, lon: 23.32, labels: {site: Bulgaria}}
  - {id: CH, address: 192.0.2.4, lat: 46.95, lon: 7.45, labels: {site: Switzerland}}
  - {id: CY, address: 192.0.2.5, lat: 35.17, lon: 33.37, labels: {site: Cyprus}}
  - {id: CZ, address: 192.0.2.6, lat: 50.09, lon: 14.42, labels: {site: Czechia}}
  - {id: DE, address: 192.0.2.7, lat: 50.12, lon: 8.68, labels: {site: Germany}}
  - {id: DK, address: 192.0.2.8, lat: 55.68, lon: 12.57, labels: {site: Denmark}}
  - {id: EE, address: 192.0.2.9, lat: 59.44, lon: 24.75, labels: {site: Estonia}}
  - {id: ES, address: 192.0.2.10, lat: 40.42, lon: -3.7, labels: {site: Spain}}
  - {id: FI, address: 192.0.2.11, lat: 60.45, lon: 22.27, labels: {site: Finland}}
  - {id: FR, address: 192.0.2.12, lat: 48.85, lon: 2.35, labels: {site: France}}
  - {id: GR, address: 192.0.2.13, lat: 37.98, lon: 23.72, labels: {site: Greece}}
  - {id: HR, address: 192.0.2.14, lat: 45.81, lon: 15.98, labels: {site: Croatia}}
  - {id: HU, address: 192.0.2.15, lat: 47.5, lon: 19.04, labels: {site: Hungary}}
  - {id: IE, address: 192.0.2.16, lat: 53.34, lon: -6.27, labels: {site: Ireland}}
  - {id: IL, address: 192.0.2.17, lat: 31.5, lon: 34.75, labels: {site: Israel}}
  - {id: IS, address: 192.0.2.18, lat: 64.14, lon: -21.9, labels: {site: Iceland}}
  - {id: IT, address: 192.0.2.19, lat: 45.46, lon: 9.19, labels: {site: Italy}}
  - {id: LT, address: 192.0.2.20, lat: 54.9, lon: 23.9, labels: {site: Lithuania}}
  - {id: LU, address: 192.0.2.21, lat: 49.61, lon: 6.13, labels: {site: Luxembourg}}
  - {id: LV, address: 192.0.2.22, lat: 56.95, lon: 24.11, labels: {site: Latvia}}
  - {id: ME, address: 192.0.2.23, lat: 42.44, lon: 19.26, labels: {site: Montenegro}}
  - {id: MK, address: 192.0.2.24, lat: 42.0, lon: 21.43, labels: {site: North Macedonia}}
  - {id: MT, address: 192.0.2.25, lat: 35.91, lon: 14.43, labels: {site: Malta}}
  - {id: NL, address: 192.0.2.26, lat: 52.37, lon: 4.89, labels: {site: Netherlands}}
  - {id: 'NO', address: 192.0.2.27, lat: 62.0, lon: 10.0, labels: {site: Norway}}
  - {id: PL, address: 192.0.2.28, lat: 52.42, lon: 16.97, labels: {site: Poland}}
  - {id: PT, address: 192.0.2.29, lat: 38.72, lon: -9.13, labels: {site: Portugal}}
  - {id: RO, address: 192.0.2.30, lat: 44.43, lon: 26.11, labels: {site: Romania}}
  - {id: RS, address: 192.0.2.31, lat: 44.8, lon: 20.47, labels: {site: Serbia}}
  - {id: RU, address: 192.0.2.32, lat: 55.75, lon: 37.62, labels: {site: Russia}}
  - {id: SE, address: 192.0.2.33, lat: 59.33, lon: 18.06, labels: {site: Sweden}}
  - {id: SK, address: 192.0.2.34, lat: 48.15, lon: 17.11, labels: {site: Slovakia}}
  - {id: SL, address: 192.0.2.35, lat: 46.05, lon: 14.51, labels: {site: Slovenia}}
  - {id: TR, address: 192.0.2.36, lat: 39.06, lon: 34.91, labels: {site: Turkey}}
  - {id: UK, address: 192.0.2.37, lat: 51.51, lon: -0.13, labels: {site: United Kingdom}}

links:
  - {ends: [AT, DE], cost: 598, addresses: [198.51.100.0, 198.51.100.1]}
  - {ends: [AT, GR], cost: 1283, addresses: [198.51.100.2, 198.51.100.3]}
  - {ends: [AT, IT], cost: 626, addresses: [198.51.100.4, 198.51.100.5]}
  - {ends: [AT, SK], cost: 55, addresses: [198.51.100.6, 198.51.100.7]}
  - {ends: [AT, SL], cost: 278, addresses: [198.51.100.8, 198.51.100.9]}
  - {ends: [BE, IE], cost: 776, addresses: [198.51.100.10, 198.51.100.11]}
  - {ends: [BE, NL], cost: 174, addresses: [198.51.100.12, 198.51.100.13]}
  - {ends: [BG, GR], cost: 526, addresses: [198.51.100.14, 198.51.100.15]}
  - {ends: [BG, HU], cost: 631, addresses: [198.51.100.16, 198.51.100.17]}
  - {ends: [BG, MK], cost: 174, addresses: [198.51.100.18, 198.51.100.19]}
  - {ends: [BG, RO], cost: 296, addresses: [198.51.100.20, 198.51.100.21]}
  - {ends: [BG, TR], cost: 1054, addresses: [198.51.100.22, 198.51.100.23]}
  - {ends: [CH, DE], cost: 364, addresses: [198.51.100.24, 198.51.100.25]}
  - {ends: [CH, ES], cost: 1152, addresses: [198.51.100.26, 198.51.100.27]}
  - {ends: [CH, FR], cost: 435, addresses: [198.51.100.28, 198.51.100.29]}
  - {ends: [CH, IT], cost: 213, addresses: [198.51.100.30, 198.51.100.31]}
  - {ends: [CY, DE], cost: 2595, addresses: [198.51.100.32, 198.51.100.33]}
  - {ends: [CY, UK], cost: 3219, addresses: [198.51.100.34, 198.51.100.35]}
  - {ends: [CZ, DE], cost: 409, addresses: [198.51.100.36, 198.51.100.37]}
  - {ends: [CZ, PL], cost: 314, addresses: [198.51.100.38, 198.51.100.39]}
  - {ends: [CZ, SK], cost: 291, addresses: [198.51.100.40, 198.51.100.41]}
  - {ends: [DE, DK], cost: 671, addresses: [198.51.100.42, 198.51.100.43]}
  - {ends: [DE, IL], cost: 2988, addresses: [198.51.100.44, 198.51.100.45]}
  - {ends: [DE, LU], cost: 191, addresses: [198.51.100.46, 198.51.100.47]}
  - {ends: [DE, NL], cost: 364, addresses: [198.51.100.48, 198.51.100.49]}
  - {ends: [DE, PL], cost: 630, addresses: [198.51.100.50, 198.51.100.51]}
  - {ends: [DE, RU], cost: 2021, addresses: [198.51.100.52, 198.51.100.53]}
  - {ends: [DK, EE], cost: 837, addresses: [198.51.100.54, 198.51.100.55]}
  - {ends: [DK, IS], cost: 2105, addresses: [198.51.100.56, 198.51.100.57]}
  - {ends: [DK, NL], cost: 621, addresses: [198.51.100.58, 198.51.100.59]}
  - {ends: [DK, 'NO'], cost: 719, addresses: [198.51.100.60, 198.51.100.61]}
  - {ends: [DK, RU], cost: 1561, addresses: [198.51.100.62, 198.51.100.63]}
  - {ends: [DK, SE], cost: 523, addresses: [198.51.100.64, 198.51.100.65]}
  - {ends: [EE, LV], cost: 280, addresses: [198.51.100.66, 198.51.100.67]}
  - {ends: [ES, FR], cost: 1053, addresses: [198.51.100.68, 198.51.100.69]}
  - {ends: [ES, IT], cost: 1188, addresses: [198.51.100.70, 198.51.100.71]}
  - {ends: [ES, PT], cost: 502, addresses: [198.51.100.72, 198.51.100.73]}
  - {ends: [FI, SE], cost: 265, addresses: [198.51.100.74, 198.51.100.75]}
  - {ends: [FR, LU], cost: 287, addresses: [198.51.100.76, 198.51.100.77]}
  - {ends: [FR, UK], cost: 344, addresses: [198.51.100.78, 198.51.100.79]}
  - {ends: [GR, IT], cost: 1462, addresses: [198.51.100.80, 198.51.100.81]}
  - {ends: [HR, HU], cost: 299, addresses: [198.51.100.82, 198.51.100.83]}
  - {ends: [HR, ME], cost: 458, addresses: [198.51.100.84, 198.51.100.85]}
  - {ends: [HR, SL], cost: 117, addresses: [198.51.100.86, 198.51.100.87]}
  - {ends: [HU, RO], cost: 644, addresses: [198.51.100.88, 198.51.100.89]}
  - {ends: [HU, RS], cost: 319, addresses: [198.51.100.90, 198.51.100.91]}
  - {ends: [HU, SK], cost: 161, addresses: [198.51.100.92, 198.51.100.93]}
  - {ends: [IE, UK], cost: 464, addresses: [198.51.100.94, 198.51.100.95]}
  - {ends: [IL, LT], cost: 2740, addresses: [198.51.100.96, 198.51.100.97]}
  - {ends: [IS, UK], cost: 1888, addresses: [198.51.100.98, 198.51.100.99]}
  - {ends: [IT, MT], cost: 1150, addresses: [198.51.100.100, 198.51.100.101]}
  - {ends: [LT, LV], cost: 228, addresses: [198.51.100.102, 198.51.100.103]}
  - {ends: [LT, NL], cost: 1280, addresses: [198.51.100.104, 198.51.100.105]}
  - {ends: [LT, PL], cost: 534, addresses: [198.51.100.106, 198.51.100.107]}
  - {ends: [NL, UK], cost: 357, addresses: [198.51.100.108, 198.51.100.109]}
  - {ends: ['NO', SE], cost: 530, addresses: [198.51.100.110, 198.51.100.111]}
  - {ends: [PT, UK], cost: 1586, addresses: [198.51.100.112, 198.51.100.113]}
  - {ends: [RO, TR], cost: 943, addresses: [198.51.100.114, 198.51.100.115]}

agents:
  - {id: be-1, node: BE}
  - {id: bg-1, node: BG}
  - {id: fi-1, node: FI}
  - {id: gr-1, node: GR}
  - {id: ie-1, node: IE}
  - {id: is-1, node: IS}
  - {id: lt-1, node: LT}
  - {id: mk-1, node: MK}
