# Gauges come from the shared database, so each coordinator reports the same: take their max.
groups:
  - name: bundlefarm
    rules:
      - alert: BundlefarmDown
        expr: absent(bundlefarm_workers)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No coordinator answers, or none can reach the database.
      - alert: BundlefarmDependencyFailing
        expr: sum by (namespace, part) (rate(bundlefarm_failures_total[5m])) > 0
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: Calls to the {{ $labels.part }} keep failing. The coordinators' logs have the cause.
      - alert: BundlefarmNoWorkerForTasks
        expr: max by (namespace) (bundlefarm_unoffered_tasks) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: No connected worker can take some tasks. `bundlefarm status` names the tool.
      - alert: BundlefarmSickWorkers
        expr: max by (namespace) (bundlefarm_sick_workers) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: A worker cannot use its disk or the store. `bundlefarm workers` has the cause.
      - alert: BundlefarmLostBundles
        expr: max by (namespace) (bundlefarm_lost_bundles) > 0
        for: 15m
        labels: {severity: critical}
        annotations:
          summary: The store has lost bundles. `bundlefarm fsck` names them and their builds.
      - alert: BundlefarmBuildStuck
        expr: max by (namespace) (bundlefarm_oldest_running_build_seconds) > 6 * 3600
        labels: {severity: warning}
        annotations:
          summary: A build has been running for more than six hours.
      - alert: BundlefarmUnstableBundles
        expr: max by (namespace) (bundlefarm_recent_mismatches) > 0
        labels: {severity: warning}
        annotations:
          summary: A rebuild gave other bytes. `bundlefarm report stability` names the bundle.
      - alert: BundlefarmNotCollected
        expr: max by (namespace) (bundlefarm_uncollected_seconds) > 3 * 86400
        labels: {severity: warning}
        annotations:
          summary: No collection has finished for three days.
