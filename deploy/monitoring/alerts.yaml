groups:
  - name: lookfirst
    rules:
      - alert: LookfirstDown
        expr: >-
          up{job="lookfirst"} == 0 or lookfirst_workers == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} does not answer, or has no DNS worker."
      - alert: LookfirstQueriesFail
        expr: >-
          sum by (instance) (rate(lookfirst_answers_total{outcome="failed"}[5m]))
          / sum by (instance) (rate(lookfirst_answers_total[5m])) > 0.05
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: "Over 5% of answers on {{ $labels.instance }} are SERVFAIL. Run lookfirst doctor."
      - alert: LookfirstNoUpstream
        expr: >-
          max by (instance) (lookfirst_upstream_up) == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} reaches no upstream."
      - alert: LookfirstSlowResolution
        expr: >-
          histogram_quantile(0.9, sum by (instance, le) (rate(lookfirst_resolve_seconds_bucket[5m]))) > 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "A tenth of uncached names take over a second on {{ $labels.instance }}."
      - alert: LookfirstFeedStale
        expr: >-
          lookfirst_feed_age_seconds > 3 * 86400 and lookfirst_feed_up == 0
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: "The feed {{ $labels.feed }} has failed for three days. Run lookfirst feeds status."
      - alert: LookfirstProblem
        expr: >-
          lookfirst_problems > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} reports a missing list, a wrong clock or a loop. See /health."
      - alert: LookfirstDatabaseDown
        expr: >-
          lookfirst_database_up == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} cannot reach its database. DNS goes on; keys and changes wait."
      - alert: LookfirstPeerDown
        expr: >-
          lookfirst_peer_up == 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.peer }} fails its probes."
