# docker compose up --detach --build --scale worker=2
# docs/deployment.md explains the rest.
name: layersweep

x-layersweep: &layersweep
  build: .
  init: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  environment: &urls
    LAYERSWEEP_DATABASE_URL_FILE: /var/lib/secrets/database_url
    LAYERSWEEP_BROKER_URL_FILE: /var/lib/secrets/broker_url
  volumes:
    - secrets:/var/lib/secrets:ro
    - kernels:/var/cache/layersweep
  logging: &logging
    driver: local # It rotates, so logs cannot fill the disk.

services:
  # Makes the passwords and the token at first start, and leaves them alone after that.
  secrets:
    <<: *layersweep
    command: [python, /opt/layersweep/make_secrets.py, /var/lib/secrets, "postgres:5432", "redis:6379"]
    volumes:
      - secrets:/var/lib/secrets

  postgres:
    image: postgres:18
    # Each worker and the service keeps a small pool of connections.
    command: [postgres, -c, max_connections=300]
    environment:
      PGPORT: "5432"
      POSTGRES_PASSWORD_FILE: /var/lib/secrets/admin_password
    volumes:
      - secrets:/var/lib/secrets:ro
      - database:/var/lib/postgresql
      - ./deploy/roles.sql:/docker-entrypoint-initdb.d/roles.sql:ro
    healthcheck:
      # Over TCP, as the temporary server of the first start listens on a socket only.
      test: [CMD, pg_isready, -h, 127.0.0.1, -U, postgres]
      interval: 2s
      retries: 60
    depends_on:
      secrets: {condition: service_completed_successfully}
    shm_size: 256mb
    restart: unless-stopped
    logging: *logging

  # The database is the truth and Redis only delivers, so Redis saves nothing.
  redis:
    image: redis:8
    command: [redis-server, /var/lib/secrets/redis.conf, --bind, 0.0.0.0, --port, "6379", --save, ""]
    volumes:
      - secrets:/var/lib/secrets:ro
    healthcheck:
      test:
        - CMD-SHELL
        - REDISCLI_AUTH=$$(cat /var/lib/secrets/redis_password) redis-cli -p 6379 ping | grep -q PONG
      interval: 2s
      retries: 30
    depends_on:
      secrets: {condition: service_completed_successfully}
    restart: unless-stopped
    logging: *logging

  migrate:
    <<: *layersweep
    command: [layersweep, migrate]
    depends_on:
      postgres: {condition: service_healthy}

  service:
    <<: *layersweep
    command: [layersweep, serve, --host, 0.0.0.0, --port, "8000"]
    environment:
      <<: *urls
      LAYERSWEEP_TOKEN_FILE: /var/lib/secrets/token
    ports:
      - "127.0.0.1:${LAYERSWEEP_PORT:-8000}:8000"
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as u; u.urlopen('http://127.0.0.1:8000/ready')"]
      interval: 10s
      start_period: 60s
    depends_on: &ready
      migrate: {condition: service_completed_successfully}
      redis: {condition: service_healthy}
    restart: unless-stopped

  worker:
    <<: *layersweep
    command: [layersweep, worker]
    healthcheck:
      test: [CMD, layersweep, workers, --here]
      interval: 30s
      start_period: 120s
    depends_on: *ready
    restart: unless-stopped

volumes:
  database:
  kernels:
  secrets:
