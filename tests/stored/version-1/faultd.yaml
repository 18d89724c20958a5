version: 1
topology: topology.yaml
interval: 1
max_rate: 400
models: {own: model.json}
