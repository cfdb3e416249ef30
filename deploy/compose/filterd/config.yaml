listeners:
  - url: milter://0.0.0.0:10030
  - url: spamd://0.0.0.0:10783
trusted_networks: [127.0.0.0/8, 172.30.25.128/25]
http: 0.0.0.0:9825
state_dir: /var/lib/filterd
dns:
  resolver: resolver:5335
