# Generated from helm/riskwarden/rules.yaml and values.yaml by `python -m deploy.generate`.
groups:
  # These make tickets. They drop `instance` and `pod`, and bridge short gaps, so that a project which
  # moves to another replica keeps its one alert.
  - name: riskwarden-projects
    rules:
      - alert: RiskwardenMilestoneAtRisk
        expr: |
          max without (instance, pod) (
            last_over_time(riskwarden_success_probability{job="riskwarden", objective!="overall"}[15m])
          ) < 0.3
          and on (project, milestone)
            last_over_time(riskwarden_milestone_progress_ratio{job="riskwarden"}[15m]) >= 0.2
          or
          max without (instance, pod) (
            last_over_time(riskwarden_success_probability{job="riskwarden"}[15m])
          ) < 0.5
          and on (project, milestone, objective)
            ALERTS{job="riskwarden", alertname="RiskwardenMilestoneAtRisk", alertstate="firing"}
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: A milestone is unlikely to meet an objective.
          description: >-
            {{ with printf "riskwarden_milestone_info{job=%q,project=%q,milestone=%q}"
            $labels.job $labels.project $labels.milestone | query }}{{ . | first | label "name" }}{{
            else }}{{ $labels.milestone }}{{ end }} of {{ $labels.project }} has a
            {{ $value | humanizePercentage }} chance of meeting its {{ $labels.objective }} objective.
          runbook_url: docs/runbook.md#riskwardenmilestoneatrisk

      - alert: RiskwardenReliabilityWorsening
        expr: |
          max without (instance, pod) (last_over_time(riskwarden_failure_trend{job="riskwarden"}[15m])) == 1
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: Failures are coming faster.
          description: The time between failures of {{ $labels.project }} ({{ $labels.source }}) is shrinking.
          runbook_url: docs/runbook.md#riskwardenreliabilityworsening

      - alert: RiskwardenRiskLevelHigh
        expr: |
          max without (instance, pod) (last_over_time(riskwarden_risk_level{job="riskwarden"}[15m]))
          >= 4
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: The experts rank a risk high.
          description: Risk {{ $labels.risk }} of {{ $labels.project }} is at level {{ $value }} of 4.
          runbook_url: docs/runbook.md#riskwardenrisklevelhigh

      - alert: RiskwardenDisagreement
        expr: |
          max without (instance, pod) (last_over_time(riskwarden_disagreement{job="riskwarden"}[15m])) == 1
        for: 1d
        labels: {severity: warning}
        annotations:
          summary: The experts, the index and the models disagree.
          description: >-
            Some are worried about the {{ $labels.objective }} of {{ $labels.milestone }} in
            {{ $labels.project }}, and others are calm.
          runbook_url: docs/runbook.md#riskwardendisagreement

      # Not for a plan that the agent pushes to Alertmanager itself.
      - alert: RiskwardenPlanFiring
        expr: |
          max without (instance, pod) (
            last_over_time(riskwarden_plan_firing{job="riskwarden", plan!~"schedule-at-risk|budget-at-risk|tests-red|reliability-worsening|intolerable-risk"}[15m])
          ) == 1
          unless on (project, plan, subject)
            last_over_time(riskwarden_plan_delivery_state{job="riskwarden", action="alertmanager"}[15m]) >= 0
        labels: {severity: warning}
        annotations:
          summary: A contingency plan has started.
          description: Plan {{ $labels.plan }} fires for {{ $labels.subject }} of {{ $labels.project }}.
          runbook_url: docs/runbook.md#riskwardenplanfiring

      # A tracker may rest between milestones, and assessments and failures are rare by nature.
      - alert: RiskwardenSourceSilent
        expr: |
          time() - max without (instance, pod) (
            last_over_time(riskwarden_last_event_timestamp_seconds{job="riskwarden", feed="tests"}[15m])
            or
            last_over_time(riskwarden_last_event_timestamp_seconds{job="riskwarden", feed="tracker"}[15m])
            and on (project) last_over_time(riskwarden_milestone_info{job="riskwarden", state="active"}[15m])
          ) > 5 * 86400
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: A project's forecasts rest on old data.
          description: >-
            The last {{ $labels.feed }} event of {{ $labels.project }} is {{ $value | humanizeDuration }} old.
          runbook_url: docs/runbook.md#riskwardensourcesilent

      - alert: RiskwardenForecastFailing
        expr: |
          max without (instance, pod) (last_over_time(riskwarden_forecast_errors{job="riskwarden"}[15m])) > 0
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: A project cannot be scored.
          description: A method fails on {{ $labels.project }}, so its figures are missing.
          runbook_url: docs/runbook.md#riskwardenforecastfailing

  # Critical means that events are being lost.
  - name: riskwarden-agent
    rules:
      - alert: RiskwardenDown
        expr: absent(up{job="riskwarden"} == 1)
        for: 5m
        labels: {severity: critical, job: "riskwarden"}
        annotations:
          summary: No agent answers.
          description: Prometheus can scrape no replica, so webhooks may be lost and project alerts end.
          runbook_url: docs/runbook.md#riskwardendown

      - alert: RiskwardenReplicaDown
        expr: |
          (riskwarden_ready{job="riskwarden"} or up{job="riskwarden"}) == 0 and on (job) riskwarden_ready{job="riskwarden"} == 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: A replica is out of service.
          description: "{{ $labels.instance }} is unready or cannot be scraped, though others are ready."
          runbook_url: docs/runbook.md#riskwardenreplicadown

      - alert: RiskwardenNotReady
        expr: max without (instance, pod) (riskwarden_ready{job="riskwarden"}) == 0
        for: 15m
        labels: {severity: critical}
        annotations:
          summary: The agent takes no events.
          description: No replica has loaded its state and can reach its log.
          runbook_url: docs/runbook.md#riskwardennotready

      - alert: RiskwardenLagging
        expr: riskwarden_lag_records{job="riskwarden"} > 10000
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The agent is behind its log.
          description: "{{ $labels.instance }} has {{ $value | humanize }} records to read, and plans wait."
          runbook_url: docs/runbook.md#riskwardenlagging

      # With each counter, the second branch catches what a process counted before its first scrape.
      - alert: RiskwardenEventsLost
        expr: |
          sum without (instance, pod) (
            increase(riskwarden_offset_gaps_total{job="riskwarden"}[1h]) > 0
            or riskwarden_offset_gaps_total{job="riskwarden"} > 0
            and time() - riskwarden_process_start_time_seconds{job="riskwarden"} < 3600
          )
        labels: {severity: critical}
        annotations:
          summary: Events left Kafka before they were read.
          description: There is a gap in the offsets, so counts and forecasts may be wrong.
          runbook_url: docs/runbook.md#riskwardeneventslost

      - alert: RiskwardenEventsRejected
        expr: |
          sum without (instance, pod) (
            increase(riskwarden_events_rejected_total{job="riskwarden"}[1h]) > 0
            or riskwarden_events_rejected_total{job="riskwarden"} > 0
            and time() - riskwarden_process_start_time_seconds{job="riskwarden"} < 3600
          )
        labels: {severity: warning}
        annotations:
          summary: Events are being refused.
          description: About {{ $value | printf "%.0f" }} events or payloads were refused in the last hour.
          runbook_url: docs/runbook.md#riskwardeneventsrejected

      - alert: RiskwardenActionFailed
        expr: |
          sum without (instance, pod, outcome) (
            increase(riskwarden_action_attempts_total{job="riskwarden", outcome=~"refused|abandoned"}[1h]) > 0
            or riskwarden_action_attempts_total{job="riskwarden", outcome=~"refused|abandoned"} > 0
            and on (instance) time() - riskwarden_process_start_time_seconds{job="riskwarden"} < 3600
          )
        labels: {severity: warning}
        annotations:
          summary: A plan's action failed for good.
          description: A plan changed state, and its {{ $labels.action }} receiver was not told.
          runbook_url: docs/runbook.md#riskwardenactionfailed

      - alert: RiskwardenActionsStuck
        expr: |
          riskwarden_actions_pending{job="riskwarden"} > 0
          and on (instance) increase(riskwarden_action_attempts_total{job="riskwarden", outcome="retrying"}[1h]) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: A plan's receiver does not answer.
          description: "{{ $value }} actions wait for delivery on {{ $labels.instance }}."
          runbook_url: docs/runbook.md#riskwardenactionsstuck

      - alert: RiskwardenReloadFailed
        expr: min without (instance, pod) (riskwarden_reload_success{job="riskwarden"}) == 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Changed files were refused.
          description: The agent still runs on its previous {{ $labels.what }}.
          runbook_url: docs/runbook.md#riskwardenreloadfailed

      - alert: RiskwardenImportFailing
        expr: |
          sum without (instance, pod, outcome) (
            increase(riskwarden_imports_total{job="riskwarden", outcome="failed"}[1d]) > 0
            or riskwarden_imports_total{job="riskwarden", outcome="failed"} > 0
            and on (instance) time() - riskwarden_process_start_time_seconds{job="riskwarden"} < 86400
          )
          unless on (name) (
            increase(riskwarden_imports_total{job="riskwarden", outcome="succeeded"}[1d]) > 0
            or riskwarden_imports_total{job="riskwarden", outcome="succeeded"} > 0
            and on (instance) time() - riskwarden_process_start_time_seconds{job="riskwarden"} < 86400
          )
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: A scheduled import keeps failing.
          description: Every run of the import {{ $labels.name }} in the last day failed.
          runbook_url: docs/runbook.md#riskwardenimportfailing
