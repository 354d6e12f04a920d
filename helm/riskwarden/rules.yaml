# Generated from deploy/alerts and the chart's values.yaml by `python -m deploy.generate`.
groups:
- name: riskwarden-projects
  rules:
  - alert: RiskwardenMilestoneAtRisk
    expr: |
      (max without (instance, pod) (last_over_time(riskwarden_success_probability{job="${job}", objective!="overall"}[${bridge}])) < ${atRiskProbability}
      and on (project, milestone) last_over_time(riskwarden_milestone_progress_ratio{job="${job}"}[${bridge}]) >= ${minProgress}
      or max without (instance, pod) (last_over_time(riskwarden_success_probability{job="${job}"}[${bridge}])) < ${recoveredProbability}
      and on (project, milestone, objective) ALERTS{job="${job}", alertname="RiskwardenMilestoneAtRisk", alertstate="firing"})
      unless on (project, milestone, objective) label_replace(
      label_replace(
        last_over_time(riskwarden_plan_pushed{job="${job}", signal=~"(schedule|budget|quality)_probability"}[${bridge}]) == 1
        or last_over_time(riskwarden_plan_pushed{job="${job}", signal=~"(schedule|budget|quality)_probability", plan!~"${ignoredPlans}"}[${bridge}]),
        "milestone", "$1", "subject", "(.*)"),
      "objective", "$1", "signal", "(.*)_probability")
    for: ${projectFor}
    labels:
      severity: warning
    annotations:
      summary: A milestone is unlikely to meet an objective.
      description: '{{ with printf "riskwarden_milestone_info{job=%q,project=%q,milestone=%q}" $labels.job $labels.project $labels.milestone | query }}{{ . | first | label "name" }}{{ else }}{{ $labels.milestone }}{{ end }} of {{ $labels.project }} is {{ $value | printf "%.2f" | humanizePercentage }} likely to meet its {{ $labels.objective }} objective.'
      link: ${pageUrl}/project?name={{ $labels.project | urlquery }}
      runbook_url: |-
        ${runbookUrl}#riskwardenmilestoneatrisk
  - alert: RiskwardenMilestoneLate
    expr: |
      (max without (instance, pod) (last_over_time(riskwarden_milestone_late_seconds{job="${job}"}[${bridge}])) / 86400 > ${lateDays}
      and on (project, milestone) last_over_time(riskwarden_milestone_progress_ratio{job="${job}"}[${bridge}]) >= ${minProgress}
      # A sprint ends on its date whatever is left.
      and on (project, milestone) last_over_time(riskwarden_milestone_info{job="${job}", goal="scope"}[${bridge}])
      or max without (instance, pod) (last_over_time(riskwarden_milestone_late_seconds{job="${job}"}[${bridge}])) / 86400 > ${lateDays} / 2
      and on (project, milestone) ALERTS{job="${job}", alertname="RiskwardenMilestoneLate", alertstate="firing"})
      # A milestone that is at risk, or lately was, has its ticket.
      unless on (project, milestone) ALERTS{job="${job}", alertname="RiskwardenMilestoneAtRisk", objective="schedule"}
      unless on (project, milestone)
        max_over_time(ALERTS{job="${job}", alertname="RiskwardenMilestoneAtRisk", objective="schedule", alertstate="firing"}[7d])
      unless on (project, milestone) label_replace(
        last_over_time(riskwarden_plan_pushed{job="${job}", signal=~"days_late|schedule_probability|overdue"}[${bridge}]) == 1
        or last_over_time(riskwarden_plan_pushed{job="${job}", signal=~"days_late|schedule_probability|overdue", plan!~"${ignoredPlans}"}[${bridge}]),
        "milestone", "$1", "subject", "(.*)")
    for: ${projectFor}
    labels:
      severity: warning
    annotations:
      summary: A milestone may finish well past its due date.
      description: '{{ with printf "riskwarden_milestone_info{job=%q,project=%q,milestone=%q}" $labels.job $labels.project $labels.milestone | query }}{{ . | first | label "name" }}{{ else }}{{ $labels.milestone }}{{ end }} of {{ $labels.project }} may finish {{ $value | printf "%.0f" }} days late, going by P85.'
      link: ${pageUrl}/project?name={{ $labels.project | urlquery }}
      runbook_url: |-
        ${runbookUrl}#riskwardenmilestonelate
  - alert: RiskwardenTestsRed
    expr: |
      (time() - max without (instance, pod) (last_over_time(riskwarden_tests_red_since_timestamp_seconds{job="${job}"}[${bridge}]))) / 3600 > ${redHours}
      unless on (project) label_replace(
        last_over_time(riskwarden_plan_pushed{job="${job}", signal=~"red_for|test_health|broken_tests"}[${bridge}]) == 1
        or last_over_time(riskwarden_plan_pushed{job="${job}", signal=~"red_for|test_health|broken_tests", plan!~"${ignoredPlans}"}[${bridge}]),
        "subject", "$1", "subject", "(.*)")
    labels:
      severity: warning
    annotations:
      summary: A main line stays red.
      description: The tests of {{ $labels.project }} have been red for {{ $value | printf "%.0f" }} hours{{ with printf "riskwarden_broken_tests{job=%q,project=%q} > 0" $labels.job $labels.project | query }}, with {{ . | first | value }} broken{{ end }}.
      link: ${pageUrl}/project?name={{ $labels.project | urlquery }}
      runbook_url: |-
        ${runbookUrl}#riskwardentestsred
  - alert: RiskwardenReliabilityWorsening
    expr: |
      max without (instance, pod) (last_over_time(riskwarden_failure_trend{job="${job}"}[${bridge}])) == 1
      # Tests that stay red, or lately did, have their ticket. An alert that has begun goes on.
      unless on (project, source) (label_replace(
        time() - max without (instance, pod) (last_over_time(riskwarden_tests_red_since_timestamp_seconds{job="${job}"}[${bridge}])) > 1800
        or max_over_time(ALERTS{job="${job}", alertname="RiskwardenTestsRed", alertstate="firing"}[1d]),
        "source", "tests", "", "")
        unless on (project, source) ALERTS{job="${job}", alertname="RiskwardenReliabilityWorsening", alertstate="firing"})
      unless on (project, source) label_replace(
        last_over_time(riskwarden_plan_pushed{job="${job}", signal=~"trend"}[${bridge}]) == 1
        or last_over_time(riskwarden_plan_pushed{job="${job}", signal=~"trend", plan!~"${ignoredPlans}"}[${bridge}]),
        "source", "$1", "subject", "(.*)")
    for: ${projectFor}
    labels:
      severity: warning
    annotations:
      summary: Failures are coming faster.
      description: The time between failures of {{ $labels.project }} ({{ $labels.source }}) is shrinking.
      link: ${pageUrl}/project?name={{ $labels.project | urlquery }}
      runbook_url: |-
        ${runbookUrl}#riskwardenreliabilityworsening
  - alert: RiskwardenRiskLevelHigh
    expr: |
      max without (instance, pod) (last_over_time(riskwarden_risk_level{job="${job}"}[${bridge}])) >= ${riskLevel}
      unless on (project, risk) label_replace(
        last_over_time(riskwarden_plan_pushed{job="${job}", signal=~"risk_level"}[${bridge}]) == 1
        or last_over_time(riskwarden_plan_pushed{job="${job}", signal=~"risk_level", plan!~"${ignoredPlans}"}[${bridge}]),
        "risk", "$1", "subject", "(.*)")
    for: ${projectFor}
    labels:
      severity: warning
    annotations:
      summary: The experts rank a risk high.
      description: The experts put {{ with printf "riskwarden_risk_info{job=%q,project=%q,risk=%q}" $labels.job $labels.project $labels.risk | query }}{{ . | first | label "name" }}{{ else }}{{ $labels.risk }}{{ end }} of {{ $labels.project }} at level {{ $value }} of 4.
      link: ${pageUrl}/project?name={{ $labels.project | urlquery }}
      runbook_url: |-
        ${runbookUrl}#riskwardenrisklevelhigh
  - alert: RiskwardenDisagreement
    expr: |
      max without (instance, pod) (last_over_time(riskwarden_disagreement{job="${job}"}[${bridge}])) == 1
      unless on (project, milestone) label_replace(
        last_over_time(riskwarden_plan_pushed{job="${job}", signal=~"disagreement"}[${bridge}]) == 1
        or last_over_time(riskwarden_plan_pushed{job="${job}", signal=~"disagreement", plan!~"${ignoredPlans}"}[${bridge}]),
        "milestone", "$1", "subject", "(.*)")
    for: ${disagreementFor}
    labels:
      severity: warning
    annotations:
      summary: The experts, the index and the models disagree.
      description: Some are worried about the {{ $labels.objective }} of {{ with printf "riskwarden_milestone_info{job=%q,project=%q,milestone=%q}" $labels.job $labels.project $labels.milestone | query }}{{ . | first | label "name" }}{{ else }}{{ $labels.milestone }}{{ end }} in {{ $labels.project }}, and others are calm.
      link: ${pageUrl}/project?name={{ $labels.project | urlquery }}
      runbook_url: |-
        ${runbookUrl}#riskwardendisagreement
  - alert: RiskwardenPlanFiring
    expr: |
      max without (instance, pod) (last_over_time(riskwarden_plan_firing{job="${job}", plan!~"${ignoredPlans}"}[${bridge}])) == 1
      unless on (project, plan, subject) last_over_time(riskwarden_plan_delivery_state{job="${job}", action="alertmanager"}[${bridge}]) >= 0
    labels:
      severity: warning
    annotations:
      summary: A contingency plan has started.
      description: Plan {{ $labels.plan }} fires for {{ $labels.subject }} of {{ $labels.project }}.
      link: ${pageUrl}/project?name={{ $labels.project | urlquery }}
      runbook_url: |-
        ${runbookUrl}#riskwardenplanfiring
  - alert: RiskwardenSourceSilent
    expr: |
      # A tracker may rest between milestones, and assessments and failures are rare by nature.
      (time() - max without (instance, pod) (
        last_over_time(riskwarden_last_event_timestamp_seconds{job="${job}", feed="tests"}[${bridge}])
        or last_over_time(riskwarden_last_event_timestamp_seconds{job="${job}", feed="tracker"}[${bridge}])
        and on (project) last_over_time(riskwarden_milestone_info{job="${job}", state=~"active|overdue"}[${bridge}])
      )) / 86400 > ${silentDays}
      unless on (project, feed) label_replace(
        last_over_time(riskwarden_plan_pushed{job="${job}", signal=~"silence"}[${bridge}]) == 1
        or last_over_time(riskwarden_plan_pushed{job="${job}", signal=~"silence", plan!~"${ignoredPlans}"}[${bridge}]),
        "feed", "$1", "subject", "(.*)")
    for: ${projectFor}
    labels:
      severity: warning
    annotations:
      summary: A project's forecasts rest on old data.
      description: The last {{ $labels.feed }} event of {{ $labels.project }} is {{ $value | printf "%.0f" }} days old.
      link: ${pageUrl}/project?name={{ $labels.project | urlquery }}
      runbook_url: |-
        ${runbookUrl}#riskwardensourcesilent
  - alert: RiskwardenForecastFailing
    expr: |
      max without (instance, pod) (last_over_time(riskwarden_forecast_errors{job="${job}"}[${bridge}])) > 0
    for: ${projectFor}
    labels:
      severity: warning
    annotations:
      summary: A project cannot be scored.
      description: A method fails on {{ $labels.project }}, so its figures are missing.
      link: ${pageUrl}/project?name={{ $labels.project | urlquery }}
      runbook_url: |-
        ${runbookUrl}#riskwardenforecastfailing
- name: riskwarden-agent
  rules:
  - alert: RiskwardenDown
    expr: |-
      absent(up{job="${job}"} == 1)
    for: ${downFor}
    labels:
      severity: critical
      job: "${job}"
    annotations:
      summary: No agent answers.
      description: Prometheus can scrape no replica, so webhooks may be lost and project alerts end. Read the error on its targets page, and the agent's last log line.
      runbook_url: |-
        ${runbookUrl}#riskwardendown
  - alert: RiskwardenReplicaDown
    expr: |
      (riskwarden_ready{job="${job}"} or up{job="${job}"}) == 0 and on (job) riskwarden_ready{job="${job}"} == 1
    for: ${agentFor}
    labels:
      severity: warning
    annotations:
      summary: A replica is out of service.
      description: '{{ $labels.instance }} is unready or cannot be scraped, though others are ready.'
      runbook_url: |-
        ${runbookUrl}#riskwardenreplicadown
  - alert: RiskwardenNotReady
    expr: |-
      max without (instance, pod) (riskwarden_ready{job="${job}"}) == 0
    for: ${agentFor}
    labels:
      severity: critical
    annotations:
      summary: The agent takes no events.
      description: No replica has loaded its state and can reach its log.
      runbook_url: |-
        ${runbookUrl}#riskwardennotready
  - alert: RiskwardenLagging
    expr: |-
      riskwarden_lag_records{job="${job}"} > ${lagRecords}
    for: ${agentFor}
    labels:
      severity: warning
    annotations:
      summary: The agent is behind its log.
      description: '{{ $labels.instance }} has {{ $value | humanize }} records to read, and plans wait.'
      runbook_url: |-
        ${runbookUrl}#riskwardenlagging
  - alert: RiskwardenEventsLost
    expr: |
      sum without (instance, pod) (
        increase(riskwarden_offset_gaps_total{job="${job}"}[1h]) > 0
        or riskwarden_offset_gaps_total{job="${job}"} > 0
        and time() - riskwarden_process_start_time_seconds{job="${job}"} < 3600
      )
    labels:
      severity: critical
    annotations:
      summary: Events left Kafka before they were read.
      description: There is a gap in the offsets, so counts and forecasts may be wrong.
      runbook_url: |-
        ${runbookUrl}#riskwardeneventslost
  - alert: RiskwardenEventsRejected
    expr: |
      sum without (instance, pod) (
        increase(riskwarden_events_rejected_total{job="${job}"}[1h]) > 0
        or riskwarden_events_rejected_total{job="${job}"} > 0
        and time() - riskwarden_process_start_time_seconds{job="${job}"} < 3600
      )
    labels:
      severity: warning
    annotations:
      summary: A sender's events are being refused.
      description: About {{ $value | printf "%.0f" }} events or payloads were invalid in the last hour.
      runbook_url: |-
        ${runbookUrl}#riskwardeneventsrejected
  - alert: RiskwardenActionFailed
    expr: |
      sum without (instance, pod, outcome) (
        increase(riskwarden_action_attempts_total{job="${job}", outcome=~"refused|abandoned"}[1h]) > 0
        or riskwarden_action_attempts_total{job="${job}", outcome=~"refused|abandoned"} > 0
        and on (instance) time() - riskwarden_process_start_time_seconds{job="${job}"} < 3600
      )
    labels:
      severity: warning
    annotations:
      summary: A plan's action failed for good.
      description: A plan changed state, and its {{ $labels.action }} receiver was not told.
      runbook_url: |-
        ${runbookUrl}#riskwardenactionfailed
  - alert: RiskwardenActionsStuck
    expr: |
      riskwarden_actions_pending{job="${job}"} > 0
      and on (instance) increase(riskwarden_action_attempts_total{job="${job}", outcome="retrying"}[1h]) > 0
    for: ${agentFor}
    labels:
      severity: warning
    annotations:
      summary: A plan's receiver does not answer.
      description: '{{ $value }} actions wait for delivery on {{ $labels.instance }}.'
      runbook_url: |-
        ${runbookUrl}#riskwardenactionsstuck
  - alert: RiskwardenReloadFailed
    expr: |-
      min without (instance, pod) (riskwarden_reload_success{job="${job}"}) == 0
    for: ${agentFor}
    labels:
      severity: warning
    annotations:
      summary: Changed files were refused.
      description: The agent still runs on its previous {{ $labels.what }}.
      runbook_url: |-
        ${runbookUrl}#riskwardenreloadfailed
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
    labels:
      severity: warning
    annotations:
      summary: A scheduled import keeps failing.
      description: Every run of the import {{ $labels.name }} in the last day failed.
      runbook_url: |-
        ${runbookUrl}#riskwardenimportfailing
