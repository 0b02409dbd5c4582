# judgegov on an outside PostgreSQL and Redis, with two workers. See docs/operations.md.
x-judgegov: &judgegov
  build: .
  init: true
  restart: unless-stopped
  environment:
    JUDGEGOV_SECRET_KEY: ${JUDGEGOV_SECRET_KEY:?set it in .env to 50 or more random characters}
    JUDGEGOV_URL: ${JUDGEGOV_URL:-http://127.0.0.1:8000}
    DATABASE_URL: postgres://judgegov:${POSTGRES_PASSWORD:?set it in .env to random letters and digits}@postgres/judgegov
    CELERY_BROKER_URL: redis://redis:6379/0
  # Further settings, and the judges' API keys.
  env_file:
    - path: .env
      required: false
  volumes: ["web:/data"] # The erasure journal, which a restore needs.
  depends_on:
    postgres: { condition: service_healthy }
    redis: { condition: service_started }

services:
  web:
    <<: *judgegov
    command: serve --only web --host 0.0.0.0
    ports: ["127.0.0.1:8000:8000"]
    healthcheck:
      test: [CMD, python, -c, "import urllib.request; urllib.request.urlopen('http://127.0.0.1:8000/readyz')"]
      start_period: 60s
  worker:
    <<: *judgegov
    command: serve --only worker
    deploy: { replicas: 2 }
  beat:
    <<: *judgegov
    command: serve --only beat
  postgres:
    image: postgres:15
    restart: unless-stopped
    command: -c max_connections=300 -c log_min_error_statement=panic -c log_error_verbosity=terse
    shm_size: 256mb
    environment:
      POSTGRES_USER: judgegov
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD}
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, judgegov]
      interval: 2s
      retries: 30
  # Messages only wake workers, so Redis needs no disk.
  redis:
    image: redis:7.2
    restart: unless-stopped
    command: redis-server --save ""

volumes:
  postgres:
  web:
