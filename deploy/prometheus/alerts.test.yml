# promtool test rules deploy/prometheus/alerts.test.yml
rule_files: [alerts.yml]
evaluation_interval: 1m

tests:
  - name: a healthy service raises no alert
    interval: 1m
    input_series:
      - {series: 'up{job="antrail"}', values: 1x120}
      - {series: antrail_ready, values: 0x5 1x115}
      - {series: antrail_lag_records, values: 900000-5000x120}
      - {series: 'antrail_event_to_list_seconds_bucket{le="1"}', values: 0+1000x120}
      - {series: 'antrail_event_to_list_seconds_bucket{le="60"}', values: 0+1005x120}
      - {series: 'antrail_event_to_list_seconds_bucket{le="+Inf"}', values: 0+1005x120}
      - {series: antrail_stalest_list_age_seconds, values: 600x120}
      - {series: antrail_checkpoint_age_seconds, values: 100x120}
      - {series: 'antrail_events_total{outcome="applied"}', values: 0+1000x120}
      - {series: 'antrail_events_total{outcome="late"}', values: 0+100x120}
      - {series: 'antrail_events_total{outcome="rejected"}', values: 0+5x120}
      - {series: 'antrail_http_request_duration_seconds_count{status="200"}', values: 0+1000x120}
      - {series: 'antrail_http_request_duration_seconds_count{status="422"}', values: 0+100x120}
      - {series: 'antrail_http_request_duration_seconds_count{status="503"}', values: 0+5x120}
      - {series: antrail_hit_trials_total, values: 0+100x120}
      - {series: 'antrail_hits_total{model="blend"}', values: 0+20x120}
    promql_expr_test:
      - {expr: 'max_over_time(ALERTS{alertstate="firing"}[2h])', eval_time: 2h, exp_samples: []}

  - name: an idle service needs no checkpoint, even just after its first events
    interval: 1m
    input_series:
      - {series: antrail_checkpoint_age_seconds, values: 0+60x120}
      - {series: 'antrail_events_total{outcome="applied"}', values: 1000x110 1000+10x10}
    promql_expr_test:
      - {expr: ALERTS, eval_time: 2h, exp_samples: []}

  - name: each fault raises its alert
    interval: 1m
    input_series:
      - {series: 'up{job="antrail"}', values: 0x300}
      - {series: antrail_ready, values: 0x300}
      - {series: antrail_lag_records, values: 0+5000x300}
      - {series: 'antrail_event_to_list_seconds_bucket{le="1"}', values: 0+900x300}
      - {series: 'antrail_event_to_list_seconds_bucket{le="60"}', values: 0+1000x300}
      - {series: 'antrail_event_to_list_seconds_bucket{le="+Inf"}', values: 0+1000x300}
      - {series: antrail_stalest_list_age_seconds, values: 20000+60x300}
      - {series: antrail_checkpoint_age_seconds, values: 0+60x300}
      - {series: 'antrail_events_total{outcome="applied"}', values: 0+1000x300}
      - {series: 'antrail_events_total{outcome="rejected"}', values: 0+50x300}
      - {series: 'antrail_http_request_duration_seconds_count{status="200"}', values: 0+1000x300}
      - {series: 'antrail_http_request_duration_seconds_count{status="503"}', values: 0+50x300}
      - {series: antrail_hit_trials_total, values: 0+100x300}
      - {series: 'antrail_hits_total{model="blend"}', values: 0+20x200 4002+2x100}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 5h
        exp_samples:
          - {labels: '{alertname="AntrailDown"}', value: 1}
          - {labels: '{alertname="AntrailNotReady"}', value: 1}
          - {labels: '{alertname="AntrailFallingBehind"}', value: 1}
          - {labels: '{alertname="AntrailListsSlow"}', value: 1}
          - {labels: '{alertname="AntrailListsStale"}', value: 1}
          - {labels: '{alertname="AntrailCheckpointOld"}', value: 1}
          - {labels: '{alertname="AntrailRejectingEvents"}', value: 1}
          - {labels: '{alertname="AntrailHttpErrors"}', value: 1}
          - {labels: '{alertname="AntrailHitRateDropped"}', value: 1}
