listeners:
  - url: smtp://127.0.0.1:10025
next_hop: smtp://127.0.0.1:10026
state_dir: /var/lib/filterd
rules_dir: rules
dns:
  resolver: 127.0.0.1
actions:
  reject: 15
