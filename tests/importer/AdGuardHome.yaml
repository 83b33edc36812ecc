users:
  - name: admin
    password: $2a$10$SECRET
dns:
  bind_hosts:
    - 0.0.0.0
  port: 53
  ratelimit: 20
  upstream_dns:
    - '# at home'
    - https://dns.example/SECRET
    - tls://192.0.2.1
    - 2001:1:2:3:4:5:6:7
    - sdns://AgcAAAAA
    - '[/lan/corp.test/]192.168.1.1:5353 192.168.1.2'
    - '[/www.corp.test/]#'
  bootstrap_dns:
    - 192.0.2.53
  fallback_dns: []
  allowed_clients:
    - 192.168.0.0/16
    - phone
  disallowed_clients:
    - 192.168.9.9
  blocked_hosts:
    - version.bind
  cache_ttl_min: 0
  use_private_ptr_resolvers: true
  private_networks:
    - 192.168.0.0/23
  local_ptr_upstreams:
    - 192.168.1.1
tls:
  enabled: true
  server_name: dns.home.example
  port_https: 443
  port_dns_over_tls: 853
  port_dns_over_quic: 0
  certificate_path: /etc/ssl/home.pem
  private_key_path: /etc/ssl/home.key
filters:
  - enabled: true
    url: https://adguardteam.github.io/HostlistsRegistry/assets/filter_1.txt
    name: AdGuard DNS filter
  - enabled: true
    url: https://raw.githubusercontent.com/hagezi/dns-blocklists/main/domains/tif.txt
    name: Threats
  - enabled: true
    url: https://lists.example/a.txt
    name: Büro "ads"
  - enabled: false
    url: https://lists.example/off.txt
    name: Unused
whitelist_filters:
  - enabled: true
    url: https://lists.example/allow.txt
    name: Allow
user_rules:
  - '! my rules'
  - ""
  - '||ads.example^'
  - '@@||ok.ads.example^'
  - '@@||shop.example^'
  - '||pixel.shop.example^'
  - exact.example
  - /^tv\d+\./
  - '||games.example^$client=''Kid''s tablet'''
  - '||cdn.example^$third-party'
  - page.example/ad.js
  - 0.0.0.0 sunk.example
  - '192.168.1.7 printer.lan # upstairs'
dhcp:
  enabled: true
filtering:
  protection_enabled: true
  blocking_mode: refused
  filters_update_interval: 12
  safe_search:
    enabled: false
  blocked_services:
    ids:
      - tiktok
  rewrites:
    - domain: '*.apps.lan'
      answer: 192.168.1.8
      enabled: true
    - domain: files.lan
      answer: printer.lan
    - domain: files.lan
      answer: 192.168.1.9
    - domain: old.lan
      answer: 192.168.1.10
      enabled: false
clients:
  persistent:
    - name: Kid's tablet
      ids:
        - 192.168.1.20
        - 12:34:56:12:34:56
        - kid-tablet
      use_global_settings: false
      filtering_enabled: true
      safe_search:
        enabled: true
    - name: Work
      ids:
        - 192.168.2.0/24
      use_global_settings: false
      filtering_enabled: false
      upstreams:
        - 192.0.2.9
schema_version: 34
