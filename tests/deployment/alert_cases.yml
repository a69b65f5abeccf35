# For `promtool test rules`. Each case has a time at which nothing fires, and one at which just its alert does.
rule_files: [../../monitoring/alerts.yml]
evaluation_interval: 1m
tests:
  - name: down
    interval: 1m
    input_series:
      - { series: 'up{job="unmask", instance="a"}', values: 0x20 }
      - { series: 'up{job="unmask", instance="b"}', values: 1x10 0x10 }
    promql_expr_test:
      - { expr: &firing 'count by (alertname) (ALERTS{alertstate="firing"})', eval_time: 10m, exp_samples: [] }
      - { expr: *firing, eval_time: 15m, exp_samples: [{ labels: '{alertname="UnmaskDown"}', value: 1 }] }
  - name: errors
    interval: 1m
    input_series:
      - &up { series: 'up{job="unmask"}', values: 1x600 }
      - &requests { series: 'unmask_requests_total{route="/classify"}', values: 0+1000x60 }
      - { series: 'unmask_failures_total{cause="invalid_json"}', values: 0+500x60 }
      - { series: 'unmask_failures_total{cause="encoder_failed"}', values: 0+5x20 150+50x20 }
    promql_expr_test:
      - &quiet { expr: *firing, eval_time: 20m, exp_samples: [] }
      - { expr: *firing, eval_time: 35m, exp_samples: [{ labels: '{alertname="UnmaskErrors"}', value: 1 }] }
  - name: overload
    interval: 1m
    input_series: [*up, *requests, { series: 'unmask_failures_total{cause="overloaded"}', values: 0+5x20 150+50x20 }]
    promql_expr_test:
      - *quiet
      - { expr: *firing, eval_time: 35m, exp_samples: [{ labels: '{alertname="UnmaskOverloaded"}', value: 1 }] }
  - name: slow replies
    interval: 1m
    input_series:
      - *up
      - { series: 'unmask_request_duration_seconds_bucket{route="/classify", le="0.1"}', values: 0+100x20 2050+50x20 }
      - { series: 'unmask_request_duration_seconds_bucket{route="/classify", le="1"}', values: 0+100x41 }
      - { series: 'unmask_request_duration_seconds_bucket{route="/classify", le="+Inf"}', values: 0+100x41 }
    promql_expr_test:
      - *quiet
      - { expr: *firing, eval_time: 40m, exp_samples: [{ labels: '{alertname="UnmaskSlow"}', value: 1 }] }
  - name: the flagged share rises
    interval: 1m
    input_series:
      - *up
      - &allowed { series: 'unmask_verdicts_total{action="allow"}', values: 0+1000x200 }
      - { series: 'unmask_verdicts_total{action="review"}', values: 0+100x120 12600+600x60 }
    promql_expr_test:
      - &steady { expr: *firing, eval_time: 120m, exp_samples: [] }
      - &changed { expr: *firing, eval_time: 150m, exp_samples: [{ labels: '{alertname="UnmaskFlaggedShareChanged"}', value: 1 }] }
  - name: the flagged share falls
    interval: 1m
    input_series: [*up, *allowed, { series: 'unmask_verdicts_total{action="review"}', values: 0+100x120 12000x60 }]
    promql_expr_test: [*steady, *changed]
  - name: a reload is refused
    interval: 1m
    input_series: [*up, { series: 'unmask_reloads_total{outcome="refused"}', values: 0x25 1x20 }]
    promql_expr_test:
      - *quiet
      - { expr: *firing, eval_time: 30m, exp_samples: [{ labels: '{alertname="UnmaskReloadRefused"}', value: 1 }] }
  - name: feedback is refused
    interval: 1m
    input_series: [*up, { series: 'unmask_failures_total{cause="feedback_full"}', values: 0x25 1x20 }]
    promql_expr_test:
      - *quiet
      - { expr: *firing, eval_time: 30m, exp_samples: [{ labels: '{alertname="UnmaskFeedbackRefused"}', value: 1 }] }
  - name: one policy's scores drift, and a quiet policy's do not count
    interval: 5m
    input_series:
      - *up
      - { series: 'unmask_score_bucket{policy="a", le="0.1"}', values: 0+900x360 324700+700x100 }
      - { series: 'unmask_score_bucket{policy="a", le="+Inf"}', values: 0+1000x461 }
      - { series: 'unmask_score_bucket{policy="quiet", le="0.1"}', values: 0+9x360 3240x100 }
      - { series: 'unmask_score_bucket{policy="quiet", le="+Inf"}', values: 0+10x461 }
    promql_expr_test:
      - { expr: &drifted 'count by (policy) (ALERTS{alertname="UnmaskScoresDrifted", alertstate="firing"})', eval_time: 30h, exp_samples: [] }
      - { expr: *drifted, eval_time: 35h, exp_samples: [{ labels: '{policy="a"}', value: 1 }] }
