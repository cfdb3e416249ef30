hostname: mx.example.org
domains: [example.org, example.net]
listeners:
  - url: smtp://0.0.0.0:25
    tls:
      certificate: /etc/filterd/fullchain.pem
      key: /etc/filterd/privkey.pem
next_hop: smtp://10.0.0.5:25
policies:
  example.net:
    next_hop: smtp://10.0.0.6:25
    actions: {divert: 10}
state_dir: /var/lib/filterd
rules_dir: rules
dns:
  resolver: 127.0.0.1
