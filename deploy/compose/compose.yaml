name: filterd

services:
  filterd:
    build: ../..
    restart: unless-stopped
    depends_on: [resolver]
    networks: [filterd]
    ports: ["127.0.0.1:9825:9825"] # the console
    volumes:
      - ./filterd:/etc/filterd:ro
      - state:/var/lib/filterd
    read_only: true
    tmpfs: [/tmp]
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    stop_grace_period: 130s # for limits.drain_time and limits.next_hop_time

  resolver:
    build: resolver
    restart: unless-stopped
    networks: [filterd]
    read_only: true
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]

networks:
  filterd:
    name: filterd
    ipam:
      config:
        # Clients from outside can appear under the gateway's address, so it is not in the range that filterd trusts.
        - {subnet: 172.30.25.0/24, gateway: 172.30.25.1, ip_range: 172.30.25.128/25}

volumes:
  state:
