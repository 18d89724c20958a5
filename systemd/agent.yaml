# For /etc/faultd/ on an agent's host. Every key is in docs/agent.md.
version: 1
id: ams-1
allow: [192.0.2.0/24]

broker: mqtts://broker.example.net:8883
broker_ca_file: ca.pem
broker_username: ams-1
broker_password_file: /run/credentials/faultd-agent.service/secret_broker-password
