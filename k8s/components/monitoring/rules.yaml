# Written by `make k8s/components/monitoring/rules.yaml`.
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: unmask
spec:
  groups:
    - name: unmask
      rules:
        - alert: UnmaskDown
          expr: absent(up{job="unmask"} == 1)
          for: 2m
          labels: { severity: critical }
          annotations:
            summary: No Unmask replica answers.
            description: >-
              Many clients let posts through unchecked meanwhile. Read the last log lines: a model folder, policy or key file
              that is refused at start-up is named there with the cause. Roll back the last change to any of them.
        - alert: UnmaskErrors
          expr: >-
            sum(rate(unmask_failures_total{cause=~"encoder_failed|internal_error|deadline_exceeded"}[5m]))
            / sum(rate(unmask_requests_total{route!~"/health/.*|/metrics"}[5m])) > 0.01
          for: 5m
          labels: { severity: critical }
          annotations:
            summary: Over 1% of requests fail inside the service.
            description: >-
              Look at unmask_failures_total by cause. For deadline_exceeded, add replicas. For the others, find the request id in
              the log, and roll back the model or the release if either is new.
        - alert: UnmaskOverloaded
          expr: >-
            sum(rate(unmask_failures_total{cause="overloaded"}[5m]))
            / sum(rate(unmask_requests_total{route!~"/health/.*|/metrics"}[5m])) > 0.01
          for: 5m
          labels: { severity: warning }
          annotations:
            summary: Over 1% of requests are refused with 429.
            description: >-
              Add replicas, or raise the autoscaler's maximum. Move bulk jobs to `unmask classify`. A larger queue only makes
              replies slower.
        - alert: UnmaskSlow
          expr: >-
            histogram_quantile(0.99, sum by (le) (rate(unmask_request_duration_seconds_bucket{route!~"/health/.*|/metrics"}[5m])))
            > 0.5
          for: 10m
          labels: { severity: warning }
          annotations:
            summary: The slowest 1% of replies take over half a second.
            description: >-
              Some clients give up at 0.8 s. See which stage grew on the dashboard. If it is the queue, add replicas. If it is
              encode, check for CPU throttling. If callers send long lists, this limit is too low for you.
        - record: unmask:flagged_share:rate15m
          expr: >-
            (sum(rate(unmask_verdicts_total{action!="allow"}[15m])) or vector(0))
            / (sum(rate(unmask_verdicts_total[15m])) > 0.5)
        - alert: UnmaskFlaggedShareChanged
          # The added point keeps a share near zero from doubling on a handful of posts.
          expr: >-
            abs(log2((unmask:flagged_share:rate15m + 0.01) / (avg_over_time(unmask:flagged_share:rate15m[6h] offset 30m) + 0.01)))
            > 1
          for: 10m
          labels: { severity: warning }
          annotations:
            summary: The flagged share has doubled or halved against the last hours.
            description: >-
              If the model or policy has just changed, compare the two with `unmask evaluate --baseline`. If not, a rise is often a
              raid: see which label grew, and add its terms to block_terms. A fall may mean that a client sends the wrong field.
        - record: unmask:score_bucket:rate1h
          expr: sum by (policy, le) (rate(unmask_score_bucket[1h]))
        - record: unmask:score_share_below:rate1h
          # With fewer than about 1,000 posts an hour, chance alone moves a share by several points.
          expr: unmask:score_bucket:rate1h / ignoring (le) group_left () (unmask:score_bucket:rate1h{le="+Inf"} > 0.3)
        - record: unmask:score_drift
          # The largest gap between this hour's distribution of scores and that of the week before today.
          expr: max by (policy) (abs(unmask:score_share_below:rate1h - avg_over_time(unmask:score_share_below:rate1h[7d] offset 1d)))
        - alert: UnmaskScoresDrifted
          expr: unmask:score_drift > 0.1
          for: 3h
          labels: { severity: warning }
          annotations:
            summary: The scores under the policy {{ $labels.policy }} have shifted against the last week.
            description: >-
              Unless the model has changed, the posts have. Run `unmask discover` on recent posts with --earlier, and check the
              thresholds with `unmask tune`.
        - alert: UnmaskFeedbackRefused
          expr: sum(increase(unmask_failures_total{cause=~"feedback_full|feedback_not_stored"}[15m])) > 0
          labels: { severity: warning }
          annotations:
            summary: Moderators' decisions are not being stored.
            description: The feedback folder has reached --feedback-max-bytes, or its disk is full. Move old files out of it.
        - alert: UnmaskReloadRefused
          expr: sum(increase(unmask_reloads_total{outcome="refused"}[15m])) > 0
          labels: { severity: warning }
          annotations:
            summary: A new model, policy or key file was refused.
            description: The old one still serves, but the next restart will fail. The log names the cause.
