compare: true
listeners:
  - url: milter://127.0.0.1:10030
state_dir: /var/lib/filterd
rules_dir: rules
dns:
  resolver: 127.0.0.1
