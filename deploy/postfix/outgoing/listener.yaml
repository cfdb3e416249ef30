  - url: smtp://127.0.0.1:10027
    role: outbound
    after_queue: true
    next_hop: smtp://127.0.0.1:10028
