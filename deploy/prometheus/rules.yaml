# Generated from deploy/alerts and the chart's values.yaml by `python -m deploy.generate`.
groups:
- name: riskwarden-projects
  rules:
  - alert: RiskwardenMilestoneAtRisk
    expr: |
      (max without (instance, pod) (last_over_time(riskwarden_success_probability{job="riskwarden", objective!="overall"}[15m])) < 0.3
      and on (project, milestone) last_over_time(riskwarden_milestone_progress_ratio{job="riskwarden"}[15m]) >= 0.2
      or max without (instance, pod) (last_over_time(riskwarden_success_probability{job="riskwarden"}[15m])) < 0.5
      and on (project, milestone, objective) ALERTS{job="riskwarden", alertname="RiskwardenMilestoneAtRisk", alertstate="firing"})
      unless on (project, milestone, objective) label_replace(
      label_replace(
        last_over_time(riskwarden_plan_pushed{job="riskwarden", signal=~"(schedule|budget|quality)_probability"}[15m]) == 1
        or last_over_time(riskwarden_plan_pushed{job="riskwarden", signal=~"(schedule|budget|quality)_probability", plan!~"schedule-at-risk|budget-at-risk|tests-red|reliability-worsening|intolerable-risk"}[15m]),
        "milestone", "$1", "subject", "(.*)"),
      "objective", "$1", "signal", "(.*)_probability")
    for: 1h
    labels:
      severity: warning
    annotations:
      summary: A milestone is unlikely to meet an objective.
      description: '{{ with printf "riskwarden_milestone_info{job=%q,project=%q,milestone=%q}" $labels.job $labels.project $labels.milestone | query }}{{ . | first | label "name" }}{{ else }}{{ $labels.milestone }}{{ end }} of {{ $labels.project }} is {{ $value | printf "%.2f" | humanizePercentage }} likely to meet its {{ $labels.objective }} objective.'
      link: http://localhost:9464/project?name={{ $labels.project | urlquery }}
      runbook_url: |-
        http://localhost:9464/static/runbook.html#riskwardenmilestoneatrisk
  - alert: RiskwardenMilestoneLate
    expr: |
      (max without (instance, pod) (last_over_time(riskwarden_milestone_late_seconds{job="riskwarden"}[15m])) / 86400 > 7
      and on (project, milestone) last_over_time(riskwarden_milestone_progress_ratio{job="riskwarden"}[15m]) >= 0.2
      # A sprint ends on its date whatever is left.
      and on (project, milestone) last_over_time(riskwarden_milestone_info{job="riskwarden", goal="scope"}[15m])
      or max without (instance, pod) (last_over_time(riskwarden_milestone_late_seconds{job="riskwarden"}[15m])) / 86400 > 7 / 2
      and on (project, milestone) ALERTS{job="riskwarden", alertname="RiskwardenMilestoneLate", alertstate="firing"})
      # A milestone that is at risk, or lately was, has its ticket.
      unless on (project, milestone) ALERTS{job="riskwarden", alertname="RiskwardenMilestoneAtRisk", objective="schedule"}
      unless on (project, milestone)
        max_over_time(ALERTS{job="riskwarden", alertname="RiskwardenMilestoneAtRisk", objective="schedule", alertstate="firing"}[7d])
      unless on (project, milestone) label_replace(
        last_over_time(riskwarden_plan_pushed{job="riskwarden", signal=~"days_late|schedule_probability|overdue"}[15m]) == 1
        or last_over_time(riskwarden_plan_pushed{job="riskwarden", signal=~"days_late|schedule_probability|overdue", plan!~"schedule-at-risk|budget-at-risk|tests-red|reliability-worsening|intolerable-risk"}[15m]),
        "milestone", "$1", "subject", "(.*)")
    for: 1h
    labels:
      severity: warning
    annotations:
      summary: A milestone may finish well past its due date.
      description: '{{ with printf "riskwarden_milestone_info{job=%q,project=%q,milestone=%q}" $labels.job $labels.project $labels.milestone | query }}{{ . | first | label "name" }}{{ else }}{{ $labels.milestone }}{{ end }} of {{ $labels.project }} may finish {{ $value | printf "%.0f" }} days late, going by P85.'
      link: http://localhost:9464/project?name={{ $labels.project | urlquery }}
      runbook_url: |-
        http://localhost:9464/static/runbook.html#riskwardenmilestonelate
  - alert: RiskwardenTestsRed
    expr: |
      (time() - max without (instance, pod) (last_over_time(riskwarden_tests_red_since_timestamp_seconds{job="riskwarden"}[15m]))) / 3600 > 4
      unless on (project) label_replace(
        last_over_time(riskwarden_plan_pushed{job="riskwarden", signal=~"red_for|test_health|broken_tests"}[15m]) == 1
        or last_over_time(riskwarden_plan_pushed{job="riskwarden", signal=~"red_for|test_health|broken_tests", plan!~"schedule-at-risk|budget-at-risk|tests-red|reliability-worsening|intolerable-risk"}[15m]),
        "subject", "$1", "subject", "(.*)")
    labels:
      severity: warning
    annotations:
      summary: A main line stays red.
      description: The tests of {{ $labels.project }} have been red for {{ $value | printf "%.0f" }} hours{{ with printf "riskwarden_broken_tests{job=%q,project=%q} > 0" $labels.job $labels.project | query }}, with {{ . | first | value }} broken{{ end }}.
      link: http://localhost:9464/project?name={{ $labels.project | urlquery }}
      runbook_url: |-
        http://localhost:9464/static/runbook.html#riskwardentestsred
  - alert: RiskwardenReliabilityWorsening
    expr: |
      max without (instance, pod) (last_over_time(riskwarden_failure_trend{job="riskwarden"}[15m])) == 1
      # Tests that stay red, or lately did, have their ticket. An alert that has begun goes on.
      unless on (project, source) (label_replace(
        time() - max without (instance, pod) (last_over_time(riskwarden_tests_red_since_timestamp_seconds{job="riskwarden"}[15m])) > 1800
        or max_over_time(ALERTS{job="riskwarden", alertname="RiskwardenTestsRed", alertstate="firing"}[1d]),
        "source", "tests", "", "")
        unless on (project, source) ALERTS{job="riskwarden", alertname="RiskwardenReliabilityWorsening", alertstate="firing"})
      unless on (project, source) label_replace(
        last_over_time(riskwarden_plan_pushed{job="riskwarden", signal=~"trend"}[15m]) == 1
        or last_over_time(riskwarden_plan_pushed{job="riskwarden", signal=~"trend", plan!~"schedule-at-risk|budget-at-risk|tests-red|reliability-worsening|intolerable-risk"}[15m]),
        "source", "$1", "subject", "(.*)")
    for: 1h
    labels:
      severity: warning
    annotations:
      summary: Failures are coming faster.
      description: The time between failures of {{ $labels.project }} ({{ $labels.source }}) is shrinking.
      link: http://localhost:9464/project?name={{ $labels.project | urlquery }}
      runbook_url: |-
        http://localhost:9464/static/runbook.html#riskwardenreliabilityworsening
  - alert: RiskwardenRiskLevelHigh
    expr: |
      max without (instance, pod) (last_over_time(riskwarden_risk_level{job="riskwarden"}[15m])) >= 4
      unless on (project, risk) label_replace(
        last_over_time(riskwarden_plan_pushed{job="riskwarden", signal=~"risk_level"}[15m]) == 1
        or last_over_time(riskwarden_plan_pushed{job="riskwarden", signal=~"risk_level", plan!~"schedule-at-risk|budget-at-risk|tests-red|reliability-worsening|intolerable-risk"}[15m]),
        "risk", "$1", "subject", "(.*)")
    for: 1h
    labels:
      severity: warning
    annotations:
      summary: The experts rank a risk high.
      description: The experts put {{ with printf "riskwarden_risk_info{job=%q,project=%q,risk=%q}" $labels.job $labels.project $labels.risk | query }}{{ . | first | label "name" }}{{ else }}{{ $labels.risk }}{{ end }} of {{ $labels.project }} at level {{ $value }} of 4.
      link: http://localhost:9464/project?name={{ $labels.project | urlquery }}
      runbook_url: |-
        http://localhost:9464/static/runbook.html#riskwardenrisklevelhigh
  - alert: RiskwardenDisagreement
    expr: |
      max without (instance, pod) (last_over_time(riskwarden_disagreement{job="riskwarden"}[15m])) == 1
      unless on (project, milestone) label_replace(
        last_over_time(riskwarden_plan_pushed{job="riskwarden", signal=~"disagreement"}[15m]) == 1
        or last_over_time(riskwarden_plan_pushed{job="riskwarden", signal=~"disagreement", plan!~"schedule-at-risk|budget-at-risk|tests-red|reliability-worsening|intolerable-risk"}[15m]),
        "milestone", "$1", "subject", "(.*)")
    for: 1d
    labels:
      severity: warning
    annotations:
      summary: The experts, the index and the models disagree.
      description: Some are worried about the {{ $labels.objective }} of {{ with printf "riskwarden_milestone_info{job=%q,project=%q,milestone=%q}" $labels.job $labels.project $labels.milestone | query }}{{ . | first | label "name" }}{{ else }}{{ $labels.milestone }}{{ end }} in {{ $labels.project }}, and others are calm.
      link: http://localhost:9464/project?name={{ $labels.project | urlquery }}
      runbook_url: |-
        http://localhost:9464/static/runbook.html#riskwardendisagreement
  - alert: RiskwardenPlanFiring
    expr: |
      max without (instance, pod) (last_over_time(riskwarden_plan_firing{job="riskwarden", plan!~"schedule-at-risk|budget-at-risk|tests-red|reliability-worsening|intolerable-risk"}[15m])) == 1
      unless on (project, plan, subject) last_over_time(riskwarden_plan_delivery_state{job="riskwarden", action="alertmanager"}[15m]) >= 0
    labels:
      severity: warning
    annotations:
      summary: A contingency plan has started.
      description: Plan {{ $labels.plan }} fires for {{ $labels.subject }} of {{ $labels.project }}.
      link: http://localhost:9464/project?name={{ $labels.project | urlquery }}
      runbook_url: |-
        http://localhost:9464/static/runbook.html#riskwardenplanfiring
  - alert: RiskwardenSourceSilent
    expr: |
      # A tracker may rest between milestones, and assessments and failures are rare by nature.
      (time() - max without (instance, pod) (
        last_over_time(riskwarden_last_event_timestamp_seconds{job="riskwarden", feed="tests"}[15m])
        or last_over_time(riskwarden_last_event_timestamp_seconds{job="riskwarden", feed="tracker"}[15m])
        and on (project) last_over_time(riskwarden_milestone_info{job="riskwarden", state=~"active|overdue"}[15m])
      )) / 86400 > 5
      unless on (project, feed) label_replace(
        last_over_time(riskwarden_plan_pushed{job="riskwarden", signal=~"silence"}[15m]) == 1
        or last_over_time(riskwarden_plan_pushed{job="riskwarden", signal=~"silence", plan!~"schedule-at-risk|budget-at-risk|tests-red|reliability-worsening|intolerable-risk"}[15m]),
        "feed", "$1", "subject", "(.*)")
    for: 1h
    labels:
      severity: warning
    annotations:
      summary: A project's forecasts rest on old data.
      description: The last {{ $labels.feed }} event of {{ $labels.project }} is {{ $value | printf "%.0f" }} days old.
      link: http://localhost:9464/project?name={{ $labels.project | urlquery }}
      runbook_url: |-
        http://localhost:9464/static/runbook.html#riskwardensourcesilent
  - alert: RiskwardenForecastFailing
    expr: |
      max without (instance, pod) (last_over_time(riskwarden_forecast_errors{job="riskwarden"}[15m])) > 0
    for: 1h
    labels:
      severity: warning
    annotations:
      summary: A project cannot be scored.
      description: A method fails on {{ $labels.project }}, so its figures are missing.
      link: http://localhost:9464/project?name={{ $labels.project | urlquery }}
      runbook_url: |-
        http://localhost:9464/static/runbook.html#riskwardenforecastfailing
- name: riskwarden-agent
  rules:
  - alert: RiskwardenDown
    expr: |-
      absent(up{job="riskwarden"} == 1)
    for: 5m
    labels:
      severity: critical
      job: "riskwarden"
    annotations:
      summary: No agent answers.
      description: Prometheus can scrape no replica, so webhooks may be lost and project alerts end. Read the error on its targets page, and the agent's last log line.
      runbook_url: |-
        http://localhost:9464/static/runbook.html#riskwardendown
  - alert: RiskwardenReplicaDown
    expr: |
      (riskwarden_ready{job="riskwarden"} or up{job="riskwarden"}) == 0 and on (job) riskwarden_ready{job="riskwarden"} == 1
    for: 15m
    labels:
      severity: warning
    annotations:
      summary: A replica is out of service.
      description: '{{ $labels.instance }} is unready or cannot be scraped, though others are ready.'
      runbook_url: |-
        http://localhost:9464/static/runbook.html#riskwardenreplicadown
  - alert: RiskwardenNotReady
    expr: |-
      max without (instance, pod) (riskwarden_ready{job="riskwarden"}) == 0
    for: 15m
    labels:
      severity: critical
    annotations:
      summary: The agent takes no events.
      description: No replica has loaded its state and can reach its log.
      runbook_url: |-
        http://localhost:9464/static/runbook.html#riskwardennotready
  - alert: RiskwardenLagging
    expr: |-
      riskwarden_lag_records{job="riskwarden"} > 10000
    for: 15m
    labels:
      severity: warning
    annotations:
      summary: The agent is behind its log.
      description: '{{ $labels.instance }} has {{ $value | humanize }} records to read, and plans wait.'
      runbook_url: |-
        http://localhost:9464/static/runbook.html#riskwardenlagging
  - alert: RiskwardenEventsLost
    expr: |
      sum without (instance, pod) (
        increase(riskwarden_offset_gaps_total{job="riskwarden"}[1h]) > 0
        or riskwarden_offset_gaps_total{job="riskwarden"} > 0
        and time() - riskwarden_process_start_time_seconds{job="riskwarden"} < 3600
      )
    labels:
      severity: critical
    annotations:
      summary: Events left Kafka before they were read.
      description: There is a gap in the offsets, so counts and forecasts may be wrong.
      runbook_url: |-
        http://localhost:9464/static/runbook.html#riskwardeneventslost
  - alert: RiskwardenEventsRejected
    expr: |
      sum without (instance, pod) (
        increase(riskwarden_events_rejected_total{job="riskwarden"}[1h]) > 0
        or riskwarden_events_rejected_total{job="riskwarden"} > 0
        and time() - riskwarden_process_start_time_seconds{job="riskwarden"} < 3600
      )
    labels:
      severity: warning
    annotations:
      summary: A sender's events are being refused.
      description: About {{ $value | printf "%.0f" }} events or payloads were invalid in the last hour.
      runbook_url: |-
        http://localhost:9464/static/runbook.html#riskwardeneventsrejected
  - alert: RiskwardenActionFailed
    expr: |
      sum without (instance, pod, outcome) (
        increase(riskwarden_action_attempts_total{job="riskwarden", outcome=~"refused|abandoned"}[1h]) > 0
        or riskwarden_action_attempts_total{job="riskwarden", outcome=~"refused|abandoned"} > 0
        and on (instance) time() - riskwarden_process_start_time_seconds{job="riskwarden"} < 3600
      )
    labels:
      severity: warning
    annotations:
      summary: A plan's action failed for good.
      description: A plan changed state, and its {{ $labels.action }} receiver was not told.
      runbook_url: |-
        http://localhost:9464/static/runbook.html#riskwardenactionfailed
  - alert: RiskwardenActionsStuck
    expr: |
      riskwarden_actions_pending{job="riskwarden"} > 0
      and on (instance) increase(riskwarden_action_attempts_total{job="riskwarden", outcome="retrying"}[1h]) > 0
    for: 15m
    labels:
      severity: warning
    annotations:
      summary: A plan's receiver does not answer.
      description: '{{ $value }} actions wait for delivery on {{ $labels.instance }}.'
      runbook_url: |-
        http://localhost:9464/static/runbook.html#riskwardenactionsstuck
  - alert: RiskwardenReloadFailed
    expr: |-
      min without (instance, pod) (riskwarden_reload_success{job="riskwarden"}) == 0
    for: 15m
    labels:
      severity: warning
    annotations:
      summary: Changed files were refused.
      description: The agent still runs on its previous {{ $labels.what }}.
      runbook_url: |-
        http://localhost:9464/static/runbook.html#riskwardenreloadfailed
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
    labels:
      severity: warning
    annotations:
      summary: A scheduled import keeps failing.
      description: Every run of the import {{ $labels.name }} in the last day failed.
      runbook_url: |-
        http://localhost:9464/static/runbook.html#riskwardenimportfailing
