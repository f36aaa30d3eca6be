# PostgreSQL and Dask, on a network that only these containers can reach:
#   export POSTGRES_PASSWORD=...
#   docker compose -f docker-compose.yml -f docker-compose.cluster.yml up --scale worker=4
x-dask: &dask
  build: .
  networks: [private]
  init: true
  restart: unless-stopped

services:
  tabq:
    command: [tabq, serve, --host, 0.0.0.0, --no-auth, --dask, "tcp://scheduler:8786"]
    environment:
      TABQ_DATABASE: postgresql://tabq@postgresql/tabq
      PGPASSWORD: ${POSTGRES_PASSWORD:?choose a password for PostgreSQL}
    networks: [default, private]
    depends_on:
      postgresql: {condition: service_healthy}
      scheduler: {condition: service_started}

  postgresql:
    image: docker.io/library/postgres:15
    environment:
      POSTGRES_USER: tabq
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?choose a password for PostgreSQL}
    volumes:
      - postgresql:/var/lib/postgresql/data
    networks: [private]
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, tabq]
      interval: 2s
      retries: 30
    restart: unless-stopped

  scheduler:
    <<: *dask
    command: [dask, scheduler, --host, scheduler, --no-dashboard, --dashboard-address, "127.0.0.1:0"]

  worker:
    <<: *dask
    # A limit of 1.0 is all of the memory. Dask's own default is one core's share of it.
    command: >-
      dask worker tcp://scheduler:8786 --nthreads 1 --memory-limit ${TABQ_WORKER_MEMORY:-1.0}
      --no-dashboard --dashboard-address 127.0.0.1:0
    scale: 2
    depends_on: [scheduler]

networks:
  private:
    internal: true

volumes:
  postgresql:
