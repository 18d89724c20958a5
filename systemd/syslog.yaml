# For /etc/faultd/ where "faultd syslog" runs. Every key is in docs/devices.md.
version: 1
listen: 127.0.0.1:5514

# To hear routers directly, and not through rsyslog:
#listen: 192.0.2.10:5514
#allow: [198.51.100.0/24]

broker: mqtts://broker.example.net:8883
broker_ca_file: ca.pem
broker_username: faultd-syslog
broker_password_file: /run/credentials/faultd-syslog.service/secret_broker-password
