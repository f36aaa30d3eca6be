# One container, on SQLite. docker-compose.cluster.yml adds PostgreSQL and Dask.
services:
  tabq:
    build: .
    # --no-auth is safe only while the ports are published on loopback. A token wins over it.
    command: [tabq, serve, --host, 0.0.0.0, --no-auth]
    environment:
      TABQ_TOKEN: ${TABQ_TOKEN:-}
    ports:
      - 127.0.0.1:${TABQ_GRPC_PORT:-50051}:50051 # which Windows often reserves
      - 127.0.0.1:${TABQ_HTTP_PORT:-8080}:8080
    volumes:
      - data:/data
    healthcheck:
      test:
        - CMD
        - python
        - -c
        - from urllib.request import *; build_opener(ProxyHandler({})).open("http://127.0.0.1:8080/health")
      interval: 10s
      timeout: 5s
      start_period: 30s
    init: true
    restart: unless-stopped

volumes:
  data:
