rule_files:
  - bundlefarm/files/alerts.yaml
tests:
  - name: a wait for a pool to scale up is no alert, but a long one is, and only once
    interval: 1m
    input_series:
      - {series: 'bundlefarm_unoffered_tasks{namespace="farm", pod="a"}', values: 3x10 0x10 3x30}
      - {series: 'bundlefarm_unoffered_tasks{namespace="farm", pod="b"}', values: 3x10 0x10 3x30}
    alert_rule_test:
      - {eval_time: 30m, alertname: BundlefarmNoWorkerForTasks}
      - eval_time: 40m
        alertname: BundlefarmNoWorkerForTasks
        exp_alerts:
          - exp_labels: {namespace: farm, severity: warning}
            exp_annotations:
              summary: No connected worker can take some tasks. `bundlefarm status` names the tool.
  - name: one failure of the store is no alert, but failures that go on are
    interval: 1m
    input_series:
      - {series: 'bundlefarm_failures_total{namespace="farm", part="store"}', values: 0 1x29 2+1x20}
    alert_rule_test:
      - {eval_time: 12m, alertname: BundlefarmDependencyFailing}
      - eval_time: 45m
        alertname: BundlefarmDependencyFailing
        exp_alerts:
          - exp_labels: {namespace: farm, part: store, severity: critical}
            exp_annotations:
              summary: Calls to the store keep failing. The coordinators' logs have the cause.
  - name: a farm with no workers is up, and one with no metrics is down
    interval: 1m
    input_series:
      - {series: 'bundlefarm_workers{namespace="farm"}', values: 0x10 stale}
    alert_rule_test:
      - {eval_time: 10m, alertname: BundlefarmDown}
      - eval_time: 20m
        alertname: BundlefarmDown
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: No coordinator answers, or none can reach the database.
