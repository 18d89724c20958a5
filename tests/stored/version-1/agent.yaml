version: 1
id: ams-1
allow: [192.0.2.0/24, "*.shop.example:443"]
topology: topology.yaml
