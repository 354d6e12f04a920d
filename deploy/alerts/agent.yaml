# The alerts about the agent itself. Critical means that events are being lost.
- alert: RiskwardenDown
  expr: absent(up{job="${job}"} == 1)
  for: ${downFor}
  labels: {severity: critical, job: "${job}"}
  annotations:
    summary: No agent answers.
    description: >-
      Prometheus can scrape no replica, so webhooks may be lost and project alerts end.
      Read the error on its targets page, and the agent's last log line.

- alert: RiskwardenReplicaDown
  expr: |
    (riskwarden_ready{job="${job}"} or up{job="${job}"}) == 0 and on (job) riskwarden_ready{job="${job}"} == 1
  for: ${agentFor}
  labels: {severity: warning}
  annotations:
    summary: A replica is out of service.
    description: "{{ $labels.instance }} is unready or cannot be scraped, though others are ready."

- alert: RiskwardenNotReady
  expr: max without (instance, pod) (riskwarden_ready{job="${job}"}) == 0
  for: ${agentFor}
  labels: {severity: critical}
  annotations:
    summary: The agent takes no events.
    description: No replica has loaded its state and can reach its log.

- alert: RiskwardenLagging
  expr: riskwarden_lag_records{job="${job}"} > ${lagRecords}
  for: ${agentFor}
  labels: {severity: warning}
  annotations:
    summary: The agent is behind its log.
    description: "{{ $labels.instance }} has {{ $value | humanize }} records to read, and plans wait."

# With each counter, the second branch catches what a process counted before its first scrape.
- alert: RiskwardenEventsLost
  expr: |
    sum without (instance, pod) (
      increase(riskwarden_offset_gaps_total{job="${job}"}[1h]) > 0
      or riskwarden_offset_gaps_total{job="${job}"} > 0
      and time() - riskwarden_process_start_time_seconds{job="${job}"} < 3600
    )
  labels: {severity: critical}
  annotations:
    summary: Events left Kafka before they were read.
    description: There is a gap in the offsets, so counts and forecasts may be wrong.

- alert: RiskwardenEventsRejected
  expr: |
    sum without (instance, pod) (
      increase(riskwarden_events_rejected_total{job="${job}"}[1h]) > 0
      or riskwarden_events_rejected_total{job="${job}"} > 0
      and time() - riskwarden_process_start_time_seconds{job="${job}"} < 3600
    )
  labels: {severity: warning}
  annotations:
    summary: A sender's events are being refused.
    description: About {{ $value | printf "%.0f" }} events or payloads were invalid in the last hour.

- alert: RiskwardenActionFailed
  expr: |
    sum without (instance, pod, outcome) (
      increase(riskwarden_action_attempts_total{job="${job}", outcome=~"refused|abandoned"}[1h]) > 0
      or riskwarden_action_attempts_total{job="${job}", outcome=~"refused|abandoned"} > 0
      and on (instance) time() - riskwarden_process_start_time_seconds{job="${job}"} < 3600
    )
  labels: {severity: warning}
  annotations:
    summary: A plan's action failed for good.
    description: A plan changed state, and its {{ $labels.action }} receiver was not told.

- alert: RiskwardenActionsStuck
  expr: |
    riskwarden_actions_pending{job="${job}"} > 0
    and on (instance) increase(riskwarden_action_attempts_total{job="${job}", outcome="retrying"}[1h]) > 0
  for: ${agentFor}
  labels: {severity: warning}
  annotations:
    summary: A plan's receiver does not answer.
    description: "{{ $value }} actions wait for delivery on {{ $labels.instance }}."

- alert: RiskwardenReloadFailed
  expr: min without (instance, pod) (riskwarden_reload_success{job="${job}"}) == 0
  for: ${agentFor}
  labels: {severity: warning}
  annotations:
    summary: Changed files were refused.
    description: The agent still runs on its previous {{ $labels.what }}.

- alert: RiskwardenImportFailing
  expr: |
    sum without (instance, pod, outcome) (
      increase(riskwarden_imports_total{job="${job}", outcome="failed"}[1d]) > 0
      or riskwarden_imports_total{job="${job}", outcome="failed"} > 0
      and on (instance) time() - riskwarden_process_start_time_seconds{job="${job}"} < 86400
    )
    unless on (name) (
      increase(riskwarden_imports_total{job="${job}", outcome="succeeded"}[1d]) > 0
      or riskwarden_imports_total{job="${job}", outcome="succeeded"} > 0
      and on (instance) time() - riskwarden_process_start_time_seconds{job="${job}"} < 86400
    )
  for: ${projectFor}
  labels: {severity: warning}
  annotations:
    summary: A scheduled import keeps failing.
    description: Every run of the import {{ $labels.name }} in the last day failed.
