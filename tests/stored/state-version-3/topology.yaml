version: 1
components: [{id: billing}, {id: mail}, {id: shop}]
probes:
  - {id: billing, path: [billing], valid_for_s: forever}
  - {id: mail, path: [mail], valid_for_s: forever}
  - {id: shop, path: [shop], valid_for_s: forever}
