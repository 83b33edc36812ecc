# docker compose -f deploy/searxng/compose.yaml up -d
services:
  searxng:
    image: searxng/searxng:latest
    restart: unless-stopped
    ports:
      - "127.0.0.1:8888:8080"
    volumes:
      - ./settings.yml:/etc/searxng/settings.yml:ro
    # Its log quotes the queries that an engine fails on.
    logging:
      driver: none
