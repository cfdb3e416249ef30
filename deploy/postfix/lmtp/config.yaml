listeners:
  - url: lmtp://127.0.0.1:10025
next_hop: lmtp+unix:///run/dovecot/lmtp
state_dir: /var/lib/filterd
rules_dir: rules
dns:
  resolver: 127.0.0.1
