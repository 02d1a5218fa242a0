groups:
  - name: antrail
    rules:
      - alert: AntrailDown
        expr: up{job="antrail"} == 0
        for: 2m
        labels: {severity: page}
        annotations:
          summary: Prometheus cannot scrape antrail. If it stopped, its last log line says why.

      - alert: AntrailNotReady
        expr: antrail_ready == 0
        for: 10m
        labels: {severity: page}
        annotations:
          summary: antrail runs but is not ready. GET /readyz gives the reason.

      - alert: AntrailFallingBehind
        expr: antrail_lag_records > 10000 and deriv(antrail_lag_records[5m]) >= 0
        for: 10m
        labels: {severity: page}
        annotations:
          summary: The backlog of events is large and not shrinking.

      - alert: AntrailListsSlow
        expr: histogram_quantile(0.99, rate(antrail_event_to_list_seconds_bucket[5m])) > 5
        for: 10m
        labels: {severity: ticket}
        annotations:
          summary: Over 1% of lists take more than 5 s to follow an event. Add a worker.

      - alert: AntrailListsStale
        expr: antrail_stalest_list_age_seconds > 6 * 3600
        for: 15m
        labels: {severity: ticket}
        annotations:
          summary: The sweep has not reached some lists for six hours. Add a worker.

      - alert: AntrailCheckpointOld
        expr: >
          antrail_checkpoint_age_seconds > 3600 and on (job, instance)
          sum by (job, instance) (increase(antrail_events_total{outcome="applied"}[1h] offset 15m)) > 0
        for: 15m
        labels: {severity: ticket}
        annotations:
          summary: Events were applied, but no checkpoint was written for an hour.

      - alert: AntrailRejectingEvents
        expr: >
          sum by (job) (rate(antrail_events_total{outcome!~"applied|late|duplicate"}[10m]))
          / sum by (job) (rate(antrail_events_total[10m])) > 0.01
        for: 10m
        labels: {severity: ticket}
        annotations:
          summary: Over 1% of events are refused. The dashboard shows the latest reasons.

      - alert: AntrailHttpErrors
        expr: >
          sum by (job) (rate(antrail_http_request_duration_seconds_count{status=~"429|5.."}[5m]))
          / sum by (job) (rate(antrail_http_request_duration_seconds_count[5m])) > 0.01
        for: 5m
        labels: {severity: page}
        annotations:
          summary: Over 1% of HTTP requests fail or are turned away for overload.

      - alert: AntrailHitRateDropped
        expr: >
          sum by (job) (rate(antrail_hits_total{model="blend"}[1h]))
          / sum by (job) (rate(antrail_hit_trials_total[1h]))
          < 0.5 * sum by (job) (rate(antrail_hits_total{model="blend"}[1d]))
          / sum by (job) (rate(antrail_hit_trials_total[1d]))
          and sum by (job) (increase(antrail_hit_trials_total[1h])) > 500
        for: 30m
        labels: {severity: ticket}
        annotations:
          summary: The default lists hit half as often as over the last day. Check the events.
