# The image's settings, until you mount your own folder on /etc/filterd.
listeners:
  - url: milter://0.0.0.0:10030
  - url: spamd://0.0.0.0:10783
# Only the container itself is served. Add your mail server's network.
trusted_networks: [127.0.0.0/8]
http: 0.0.0.0:9825
state_dir: /var/lib/filterd
