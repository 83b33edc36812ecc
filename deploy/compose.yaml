# docker compose -f deploy/compose.yaml up -d
# With PostgreSQL: POSTGRES_PASSWORD=... docker compose -f deploy/compose.yaml --profile postgres up -d
name: lookfirst

services:
  lookfirst:
    build: {context: .., dockerfile: deploy/Dockerfile}
    restart: unless-stopped
    # Set DNS_ADDRESS to this machine's LAN address to serve the network. Never use a public one:
    # Docker's proxy can make every client look private.
    ports:
      - "${DNS_ADDRESS:-127.0.0.1}:53:5335/udp"
      - "${DNS_ADDRESS:-127.0.0.1}:53:5335/tcp"
      - "127.0.0.1:8053:8053"
      - "127.0.0.1:8054:8054"
    environment:
      LOOKFIRST_WEB__SEARXNG_URL: http://searxng:8080
      LOOKFIRST_DATABASE__URL: ${POSTGRES_PASSWORD:+postgresql://lookfirst:${POSTGRES_PASSWORD}@postgres/lookfirst}
      LOOKFIRST_AUTH__ADMIN_PASSWORD: ${ADMIN_PASSWORD:-}
      LOOKFIRST_AUTH__OWNER_KEY: ${OWNER_KEY:-}
    volumes: ["state:/var/lib/lookfirst"]
    read_only: true
    tmpfs: [/tmp]
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    init: true
    stop_grace_period: 15s

  searxng:
    extends: {file: searxng/compose.yaml, service: searxng}

  postgres:
    profiles: [postgres]
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: lookfirst
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:-}
    volumes: ["database:/var/lib/postgresql/data"]

volumes:
  state:
  database:
