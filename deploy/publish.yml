# Opens PostgreSQL and Redis to this machine alone, for SQL tools and for SSH tunnels:
# docker compose -f docker-compose.yml -f deploy/publish.yml up --detach
services:
  postgres:
    ports: ["127.0.0.1:5432:5432"]
  redis:
    ports: ["127.0.0.1:6379:6379"]
