# haru on one machine. Its settings are in deploy/compose.
#
#   echo "HARU_ADMIN_TOKEN=$(openssl rand -hex 24)" >> .env   # without a token the dashboard and API are closed
#   docker compose up --build --scale worker=3
#
# Dashboard: http://127.0.0.1:8080 (and 8081). Mail ends in Mailpit: http://127.0.0.1:8025.
# Redis and PostgreSQL publish no port. Before you add one, set REDIS_PASSWORD and POSTGRES_PASSWORD
# (letters and digits) in .env; PostgreSQL takes its password when its volume is first made.
name: haru

x-haru: &haru
  build: .
  restart: unless-stopped
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  stop_grace_period: 35s # above HARU_SHUTDOWN_TIMEOUT
  volumes: ["./deploy/compose:/etc/haru:ro"]
  environment: &servers
    HARU_DATABASE_URL: postgres://haru:${POSTGRES_PASSWORD:-local}@postgres:5432/haru?sslmode=disable
    HARU_REDIS_URL: redis://:${REDIS_PASSWORD:-local}@redis:6379/0
    HARU_CONFIG_DIR: /etc/haru
    HARU_HTTP_ADDR: ":8080"
  depends_on:
    postgres: {condition: service_healthy}
    redis: {condition: service_healthy}
    mailpit: {condition: service_healthy}
  healthcheck:
    test: [CMD, haru, health, "http://127.0.0.1:8080/readyz"]
    interval: 5s
    timeout: 5s
    start_period: 30s

x-scheduler: &scheduler
  <<: *haru
  command: [scheduler]
  environment:
    <<: *servers
    HARU_PUBLIC_ADDR: ":8082"
    HARU_ADMIN_TOKEN: ${HARU_ADMIN_TOKEN:-}
    HARU_SEND_TOKEN: ${HARU_SEND_TOKEN:-}

services:
  scheduler:
    <<: *scheduler
    ports: ["127.0.0.1:8080:8080", "127.0.0.1:8082:8082"] # the second serves unsubscribe links

  scheduler-2:
    <<: *scheduler
    ports: ["127.0.0.1:8081:8080"]

  worker:
    <<: *haru
    command: [worker]
    deploy: {replicas: 2}

  redis:
    image: redis:7.4-alpine
    restart: unless-stopped
    command: [redis-server, --appendonly, "yes", --maxmemory-policy, noeviction, --requirepass, "${REDIS_PASSWORD:-local}"]
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:-local}
    volumes: ["redis:/data"]
    healthcheck:
      test: [CMD-SHELL, "redis-cli ping | grep -q PONG"]
      interval: 2s
      retries: 30

  postgres:
    image: postgres:17-alpine
    restart: unless-stopped
    environment:
      POSTGRES_USER: haru
      POSTGRES_DB: haru
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:-local}
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      # Over TCP: on its first start the image runs a temporary server on the socket alone.
      test: [CMD, pg_isready, -h, 127.0.0.1, -U, haru]
      interval: 2s
      retries: 30

  mailpit:
    image: axllent/mailpit:v1.27
    restart: unless-stopped
    ports: ["127.0.0.1:8025:8025"]
    healthcheck:
      test: [CMD, /mailpit, readyz]
      interval: 2s
      retries: 30

volumes:
  redis:
  postgres:
