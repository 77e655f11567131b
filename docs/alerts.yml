# Prometheus alert rules for Freshet. See monitoring.md. They assume that the scrape job is named freshet.
groups:
  - name: freshet
    rules:
      - alert: FreshetDown
        expr: up{job="freshet"} == 0 or absent(up{job="freshet"})
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: A worker does not answer, or there is none.

      - alert: FreshetNotReady
        expr: freshet_ready == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} is not learning or writing. `freshet status` says why."

      - alert: FreshetCheckpointOld
        expr: freshet_checkpoint_age_seconds > 120
        for: 3m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} has not saved its model for {{ $value | humanizeDuration }}."

      - alert: FreshetFallingBehind
        expr: freshet_lag_records > 10000 and deriv(freshet_lag_records[10m]) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} is {{ $value | humanize }} records behind, and losing ground."

      - alert: FreshetListsStale
        expr: freshet_freshness_seconds{percentile="99"} > 10 or freshet_publishing_backlog_users > 100000
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "The lists of {{ $labels.instance }} are slow to reflect events."

      - alert: FreshetNoEvents
        expr: sum by (job) (rate(freshet_records_total{outcome="accepted"}[30m])) == 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: No event has been accepted for an hour.

      - alert: FreshetRejectingRecords
        expr: |
          sum by (job) (rate(freshet_records_total{outcome="rejected"}[10m]))
            / sum by (job) (rate(freshet_records_total[10m])) > 0.01
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanizePercentage }} of records are rejected. The dashboard shows the latest."

      - alert: FreshetWarning
        expr: freshet_warnings > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} reports lost data or a source that is wrong. See `freshet status`."

      - alert: FreshetWorseThanPopular
        expr: |
          sum by (job) (increase(freshet_hits_total{list="served"}[6h]))
            < 0.9 * sum by (job) (increase(freshet_hits_total{list="popular"}[6h]))
          and sum by (job) (increase(freshet_hits_total{list="popular"}[6h])) > 500
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: Users' lists get fewer hits than the popular list would.

      - alert: FreshetHTTPErrors
        expr: |
          sum by (job) (rate(freshet_http_request_seconds_count{code=~"5..", route=~"/v1/.*"}[5m]))
            / sum by (job) (rate(freshet_http_request_seconds_count{code=~".+", route=~"/v1/.*"}[5m])) > 0.05
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanizePercentage }} of API requests fail."
