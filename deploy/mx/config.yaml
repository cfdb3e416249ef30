hostname: mx.example.org
domains: [example.org]
listeners:
  - url: smtp://0.0.0.0:25
    tls:
      certificate: /etc/filterd/fullchain.pem
      key: /etc/filterd/privkey.pem
next_hop: lmtp+unix:///run/dovecot/lmtp
state_dir: /var/lib/filterd
rules_dir: rules
dns:
  resolver: 127.0.0.1
actions:
  reject: 15
