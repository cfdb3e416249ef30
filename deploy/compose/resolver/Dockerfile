ARG BASE=docker.io/library/debian:13-slim

FROM $BASE
RUN apt-get update && apt-get install -y --no-install-recommends dns-root-data unbound && rm -rf /var/lib/apt/lists/*
COPY unbound.conf /etc/unbound/unbound.conf
RUN chmod 644 /etc/unbound/unbound.conf
USER unbound
EXPOSE 5335/udp 5335/tcp
CMD ["/usr/sbin/unbound", "-d"]
