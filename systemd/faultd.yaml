# For /etc/faultd/. Every key is in docs/reference/settings.md.
version: 1
topology: topology.yaml

broker: mqtts://broker.example.net:8883
broker_ca_file: ca.pem
broker_username: faultd
broker_password_file: /run/credentials/faultd.service/secret_broker-password
