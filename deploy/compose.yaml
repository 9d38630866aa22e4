# One relay, its PostgreSQL, and Mailpit to catch the alert emails.
# Secrets come from deploy/.env: see docs/deployment.md.
name: connect-relay

services:
  relay:
    build:
      context: ..
      dockerfile: deploy/Dockerfile
    restart: unless-stopped
    depends_on:
      postgres:
        condition: service_healthy
    environment:
      RELAY_DATABASE_URL: postgres://relay:${POSTGRES_PASSWORD:?set it in deploy/.env}@postgres/relay?sslmode=disable
      RELAY_OPERATOR_KEYS: ${RELAY_OPERATOR_KEYS:?set it in deploy/.env}
      RELAY_ENCRYPTION_KEYS: ${RELAY_ENCRYPTION_KEYS:?set it in deploy/.env}
      RELAY_SMTP_URL: ${RELAY_SMTP_URL:-smtp://mailpit:1025?tls=off}
      RELAY_ALERT_TO: ${RELAY_ALERT_TO:-oncall@example.com}
      RELAY_ALERT_FROM: ${RELAY_ALERT_FROM:-relay@example.com}
      RELAY_METRICS_LISTEN: ":9464"
    env_file: .env
    ports:
      - 127.0.0.1:8080:8080
      - 127.0.0.1:9464:9464
    # Time for the attempts in flight to finish.
    stop_grace_period: 45s
    read_only: true
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]

  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: relay
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in deploy/.env}
    shm_size: 256mb
    volumes:
      - data:/var/lib/postgresql/data
    healthcheck:
      # Over TCP, because the image's first start runs a passing server on the socket alone.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=relay]
      interval: 2s
      retries: 30

  mailpit:
    image: axllent/mailpit:v1.33
    restart: unless-stopped
    ports:
      - 127.0.0.1:8025:8025

volumes:
  data:
