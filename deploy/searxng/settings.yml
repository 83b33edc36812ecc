# SearXNG for lookfirst's search tools: the defaults, with JSON on.
use_default_settings: true

search:
  formats: [html, json]

server:
  # The limiter allows four JSON requests an hour. Without it, keep this instance off the internet.
  limiter: false
  # SearXNG will not start on its stock key. The key signs image-proxy links, which are off here;
  # set SEARXNG_SECRET to a random value before you turn them on or let others reach the instance.
  secret_key: loopback-only
  image_proxy: false
