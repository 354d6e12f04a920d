# promtool test rules deploy/prometheus/rules.test.yaml
rule_files: [rules.yaml]
evaluation_interval: 5m

tests:
  - name: a milestone alerts once it is low for long enough, and not before its evidence is in
    interval: 5m
    input_series:
      - series: riskwarden_success_probability{job="riskwarden", instance="a", project="web", team="shop", milestone="7", objective="schedule"}
        values: 0.2x20 0.4x20 0.5x20
      - series: riskwarden_success_probability{job="riskwarden", instance="a", project="web", team="shop", milestone="7", objective="overall"}
        values: 0.1x62
      - series: riskwarden_success_probability{job="riskwarden", instance="a", project="web", team="shop", milestone="7", objective="budget"}
        values: 0.4x62
      - series: riskwarden_milestone_progress_ratio{job="riskwarden", instance="a", project="web", team="shop", milestone="7"}
        values: 0.5x62
      - series: riskwarden_milestone_info{job="riskwarden", instance="a", project="web", team="shop", milestone="7", name="Sprint 7"}
        values: 1x62
      - series: riskwarden_success_probability{job="riskwarden", instance="a", project="web", team="shop", milestone="8", objective="schedule"}
        values: 0.1x62
      - series: riskwarden_milestone_progress_ratio{job="riskwarden", instance="a", project="web", team="shop", milestone="8"}
        values: 0.1x62
    alert_rule_test:
      - {eval_time: 55m, alertname: RiskwardenMilestoneAtRisk}
      - eval_time: 1h
        alertname: RiskwardenMilestoneAtRisk
        exp_alerts:
          - exp_labels: &sprint {job: riskwarden, severity: warning, project: web, team: shop, milestone: "7", objective: schedule}
            exp_annotations:
              summary: A milestone is unlikely to meet an objective.
              description: Sprint 7 of web is 20% likely to meet its schedule objective.
              link: http://localhost:9464/project?name=web
              runbook_url: http://localhost:9464/static/runbook.html#riskwardenmilestoneatrisk
      # Between the two thresholds it stays.
      - eval_time: 3h
        alertname: RiskwardenMilestoneAtRisk
        exp_alerts:
          - exp_labels: *sprint
            exp_annotations:
              summary: A milestone is unlikely to meet an objective.
              link: http://localhost:9464/project?name=web
              runbook_url: http://localhost:9464/static/runbook.html#riskwardenmilestoneatrisk
              description: Sprint 7 of web is 40% likely to meet its schedule objective.
      - {eval_time: 3h35m, alertname: RiskwardenMilestoneAtRisk}

  - name: P85 a week past due alerts, unless the milestone is a sprint or has its ticket for being at risk
    interval: 5m
    input_series:
      - {series: 'riskwarden_milestone_late_seconds{job="riskwarden", project="a&b", milestone="7"}', values: 777600x20 500000x20 86400x20}
      - {series: 'riskwarden_milestone_progress_ratio{job="riskwarden", project="a&b", milestone="7"}', values: 0.5x62}
      - {series: 'riskwarden_milestone_late_seconds{job="riskwarden", project="a&b", milestone="8"}', values: 777600x62}
      - {series: 'riskwarden_milestone_progress_ratio{job="riskwarden", project="a&b", milestone="8"}', values: 0.5x62}
      - {series: 'riskwarden_success_probability{job="riskwarden", project="a&b", milestone="8", objective="schedule"}', values: 0.1x20 0.6x41}
      - {series: 'riskwarden_milestone_info{job="riskwarden", project="a&b", milestone="7", name="v7", goal="scope"}', values: 1x62}
      - {series: 'riskwarden_milestone_info{job="riskwarden", project="a&b", milestone="8", name="v8", goal="scope"}', values: 1x62}
      - {series: 'riskwarden_milestone_info{job="riskwarden", project="a&b", milestone="9", name="s9", goal="commitment"}', values: 1x62}
      - {series: 'riskwarden_milestone_late_seconds{job="riskwarden", project="a&b", milestone="9"}', values: 777600x62}
      - {series: 'riskwarden_milestone_progress_ratio{job="riskwarden", project="a&b", milestone="9"}', values: 0.5x62}
    alert_rule_test:
      - eval_time: 3h
        alertname: RiskwardenMilestoneLate
        exp_alerts:
          - exp_labels: {job: riskwarden, severity: warning, project: a&b, milestone: "7"}
            exp_annotations:
              summary: A milestone may finish well past its due date.
              description: v7 of a&b may finish 6 days late, going by P85.
              link: http://localhost:9464/project?name=a%26b
              runbook_url: http://localhost:9464/static/runbook.html#riskwardenmilestonelate
      - {eval_time: 5h, alertname: RiskwardenMilestoneLate}

  - name: tests that stay red alert, and those that were soon mended do not
    interval: 5m
    input_series:
      - {series: 'riskwarden_tests_red_since_timestamp_seconds{job="riskwarden", project="web"}', values: 0x62 stale}
      - {series: 'riskwarden_broken_tests{job="riskwarden", project="web"}', values: 3x62}
      - {series: 'riskwarden_failure_trend{job="riskwarden", project="web", source="tests"}', values: 1x100}
      - {series: 'riskwarden_tests_red_since_timestamp_seconds{job="riskwarden", project="app"}', values: 0x20 stale _x20 12600x20}
    alert_rule_test:
      - {eval_time: 4h, alertname: RiskwardenTestsRed}
      - eval_time: 5h
        alertname: RiskwardenTestsRed
        exp_alerts:
          - exp_labels: {job: riskwarden, severity: warning, project: web}
            exp_annotations:
              summary: A main line stays red.
              description: The tests of web have been red for 5 hours, with 3 broken.
              link: http://localhost:9464/project?name=web
              runbook_url: http://localhost:9464/static/runbook.html#riskwardentestsred
      - {eval_time: 5h30m, alertname: RiskwardenTestsRed}
      # The same breakage bends the trend.
      - {eval_time: 2h, alertname: RiskwardenReliabilityWorsening}
      - {eval_time: 8h, alertname: RiskwardenReliabilityWorsening}

  - name: a rule gives way to a plan on its signal that makes a ticket, and to no other
    interval: 5m
    input_series:
      - {series: 'riskwarden_risk_level{job="riskwarden", project="web", risk="R1"}', values: 4x20}
      - {series: 'riskwarden_plan_pushed{job="riskwarden", project="web", plan="intolerable-risk", subject="R1", signal="risk_level"}', values: 0x20}
      - {series: 'riskwarden_plan_pushed{job="riskwarden", project="web", plan="talk", subject="R1", signal="risk_conflict"}', values: 1x20}
      - {series: 'riskwarden_risk_level{job="riskwarden", project="web", risk="R2"}', values: 4x20}
      - {series: 'riskwarden_plan_pushed{job="riskwarden", project="web", plan="intolerable-risk", subject="R2", signal="risk_level"}', values: 1x20}
      - {series: 'riskwarden_risk_level{job="riskwarden", project="web", risk="R3"}', values: 4x20}
      - {series: 'riskwarden_plan_pushed{job="riskwarden", project="web", plan="freeze", subject="R3", signal="risk_level"}', values: 0x20}
    alert_rule_test:
      - eval_time: 1h
        alertname: RiskwardenRiskLevelHigh
        exp_alerts:
          - exp_labels: {job: riskwarden, severity: warning, project: web, risk: R1}
            exp_annotations:
              summary: The experts rank a risk high.
              description: The experts put R1 of web at level 4 of 4.
              link: http://localhost:9464/project?name=web
              runbook_url: http://localhost:9464/static/runbook.html#riskwardenrisklevelhigh

  - name: a project that moves to another replica keeps its one alert, until its series ends
    interval: 5m
    input_series:
      - series: riskwarden_risk_level{job="riskwarden", instance="a", pod="a", project="web", team="shop", risk="R1"}
        values: 4x13 stale
      - series: riskwarden_risk_level{job="riskwarden", instance="b", pod="b", project="web", team="shop", risk="R1"}
        values: _x15 4x5 stale
      - series: riskwarden_risk_level{job="riskwarden", instance="a", pod="a", project="web", team="shop", risk="R2"}
        values: 3x30
    alert_rule_test:
      - eval_time: 1h10m
        alertname: RiskwardenRiskLevelHigh
        exp_alerts: &high-risk
          - exp_labels: {job: riskwarden, severity: warning, project: web, team: shop, risk: R1}
            exp_annotations:
              summary: The experts rank a risk high.
              description: The experts put R1 of web at level 4 of 4.
              link: http://localhost:9464/project?name=web
              runbook_url: http://localhost:9464/static/runbook.html#riskwardenrisklevelhigh
      - {eval_time: 1h15m, alertname: RiskwardenRiskLevelHigh, exp_alerts: *high-risk}
      - {eval_time: 2h, alertname: RiskwardenRiskLevelHigh}

  - name: reliability, disagreement and failing forecasts
    interval: 5m
    input_series:
      - {series: 'riskwarden_failure_trend{job="riskwarden", project="web", team="shop", source="tests"}', values: 1x300}
      - {series: 'riskwarden_failure_trend{job="riskwarden", project="web", team="shop", source="bugs"}', values: 0x300}
      - {series: 'riskwarden_disagreement{job="riskwarden", project="web", team="shop", milestone="7", objective="budget"}', values: 1x300}
      - {series: 'riskwarden_disagreement{job="riskwarden", project="web", team="shop", milestone="7", objective="quality"}', values: 0x300}
      - {series: 'riskwarden_forecast_errors{job="riskwarden", project="web", team="shop"}', values: 1x300}
      - {series: 'riskwarden_forecast_errors{job="riskwarden", project="app"}', values: 0x300}
    alert_rule_test:
      - eval_time: 1h
        alertname: RiskwardenReliabilityWorsening
        exp_alerts:
          - exp_labels: {job: riskwarden, severity: warning, project: web, team: shop, source: tests}
            exp_annotations:
              summary: Failures are coming faster.
              description: The time between failures of web (tests) is shrinking.
              link: http://localhost:9464/project?name=web
              runbook_url: http://localhost:9464/static/runbook.html#riskwardenreliabilityworsening
      - {eval_time: 23h, alertname: RiskwardenDisagreement}
      - eval_time: 1d
        alertname: RiskwardenDisagreement
        exp_alerts:
          - exp_labels: {job: riskwarden, severity: warning, project: web, team: shop, milestone: "7", objective: budget}
            exp_annotations:
              summary: The experts, the index and the models disagree.
              description: Some are worried about the budget of 7 in web, and others are calm.
              link: http://localhost:9464/project?name=web
              runbook_url: http://localhost:9464/static/runbook.html#riskwardendisagreement
      - eval_time: 1h
        alertname: RiskwardenForecastFailing
        exp_alerts:
          - exp_labels: {job: riskwarden, severity: warning, project: web, team: shop}
            exp_annotations:
              summary: A project cannot be scored.
              description: A method fails on web, so its figures are missing.
              link: http://localhost:9464/project?name=web
              runbook_url: http://localhost:9464/static/runbook.html#riskwardenforecastfailing

  - name: a plan alerts, unless it is a default condition or the agent has pushed it
    interval: 5m
    input_series:
      - {series: 'riskwarden_plan_firing{job="riskwarden", project="web", team="shop", plan="cut-scope", subject="7"}', values: 1x3}
      - {series: 'riskwarden_plan_delivery_state{job="riskwarden", project="web", plan="cut-scope", subject="7", action="alertmanager"}', values: -1 -1 -1}
      - {series: 'riskwarden_plan_firing{job="riskwarden", project="web", plan="cut-scope", subject="8"}', values: 0x3}
      - {series: 'riskwarden_plan_firing{job="riskwarden", project="web", plan="schedule-at-risk", subject="7"}', values: 1x3}
      - {series: 'riskwarden_plan_firing{job="riskwarden", project="web", plan="pushed", subject="7"}', values: 1x3}
      - {series: 'riskwarden_plan_delivery_state{job="riskwarden", project="web", plan="pushed", subject="7", action="alertmanager"}', values: 0 1 1}
    alert_rule_test:
      - eval_time: 0m
        alertname: RiskwardenPlanFiring
        exp_alerts: &plan
          - exp_labels: {job: riskwarden, severity: warning, project: web, team: shop, plan: cut-scope, subject: "7"}
            exp_annotations:
              summary: A contingency plan has started.
              description: Plan cut-scope fires for 7 of web.
              link: http://localhost:9464/project?name=web
              runbook_url: http://localhost:9464/static/runbook.html#riskwardenplanfiring
      - {eval_time: 10m, alertname: RiskwardenPlanFiring, exp_alerts: *plan}

  # The tests' clock starts at 0, so -428400 is an hour short of five days before it.
  - name: silent tests alert, and a silent tracker only during a milestone
    interval: 5m
    input_series:
      - {series: 'riskwarden_last_event_timestamp_seconds{job="riskwarden", project="web", team="shop", feed="tracker"}', values: -428400+0x40}
      - {series: 'riskwarden_last_event_timestamp_seconds{job="riskwarden", project="web", team="shop", feed="assessments"}', values: -428400+0x40}
      - {series: 'riskwarden_last_event_timestamp_seconds{job="riskwarden", project="web", team="shop", feed="tests"}', values: 0+300x40}
      - {series: 'riskwarden_milestone_info{job="riskwarden", project="web", milestone="7", state="active"}', values: 1x40}
      - {series: 'riskwarden_last_event_timestamp_seconds{job="riskwarden", project="app", feed="tracker"}', values: -428400+0x40}
      - {series: 'riskwarden_last_event_timestamp_seconds{job="riskwarden", project="app", feed="tests"}', values: -428400+0x40}
      - {series: 'riskwarden_milestone_info{job="riskwarden", project="app", milestone="1", state="planned"}', values: 1x40}
    alert_rule_test:
      - {eval_time: 2h, alertname: RiskwardenSourceSilent}
      - eval_time: 3h
        alertname: RiskwardenSourceSilent
        exp_alerts:
          - exp_labels: {job: riskwarden, severity: warning, project: web, team: shop, feed: tracker}
            exp_annotations:
              summary: A project's forecasts rest on old data.
              description: The last tracker event of web is 5 days old.
              link: http://localhost:9464/project?name=web
              runbook_url: http://localhost:9464/static/runbook.html#riskwardensourcesilent
          - exp_labels: {job: riskwarden, severity: warning, project: app, feed: tests}
            exp_annotations:
              summary: A project's forecasts rest on old data.
              link: http://localhost:9464/project?name=app
              runbook_url: http://localhost:9464/static/runbook.html#riskwardensourcesilent
              description: The last tests event of app is 5 days old.

  - name: one replica down is a ticket, all of them or none at all is a page
    interval: 5m
    input_series:
      - {series: 'up{job="riskwarden", instance="a"}', values: 0x12 stale}
      - {series: 'up{job="riskwarden", instance="b"}', values: 1x6 0x5 stale}
      - {series: 'riskwarden_ready{job="riskwarden", instance="b"}', values: 1x6 stale}
    alert_rule_test:
      - {eval_time: 30m, alertname: RiskwardenDown}
      - eval_time: 30m
        alertname: RiskwardenReplicaDown
        exp_alerts:
          - exp_labels: {job: riskwarden, severity: warning, instance: a}
            exp_annotations:
              summary: A replica is out of service.
              description: a is unready or cannot be scraped, though others are ready.
              runbook_url: http://localhost:9464/static/runbook.html#riskwardenreplicadown
      - {eval_time: 1h, alertname: RiskwardenReplicaDown}
      - eval_time: 40m
        alertname: RiskwardenDown
        exp_alerts: &down
          - exp_labels: {job: riskwarden, severity: critical}
            exp_annotations:
              summary: No agent answers.
              description: Prometheus can scrape no replica, so webhooks may be lost and project alerts end. Read the error on its targets page, and the agent's last log line.
              runbook_url: http://localhost:9464/static/runbook.html#riskwardendown
      - {eval_time: 2h, alertname: RiskwardenDown, exp_alerts: *down}

  - name: readiness, lag and reloads alert when they last
    interval: 5m
    input_series:
      - {series: 'riskwarden_ready{job="riskwarden", instance="a"}', values: 0x9}
      - {series: 'riskwarden_ready{job="riskwarden", instance="b"}', values: 1x4 0x4}
      - {series: 'riskwarden_lag_records{job="riskwarden", instance="a"}', values: 50000 50000 50000 10 10}
      - {series: 'riskwarden_lag_records{job="riskwarden", instance="b"}', values: 20000x6}
      - {series: 'riskwarden_reload_success{job="riskwarden", instance="a", what="config"}', values: 0x6}
      - {series: 'riskwarden_reload_success{job="riskwarden", instance="b", what="config"}', values: 1x6}
      - {series: 'riskwarden_reload_success{job="riskwarden", instance="a", what="models"}', values: 1x6}
    alert_rule_test:
      - {eval_time: 20m, alertname: RiskwardenNotReady}
      - eval_time: 40m
        alertname: RiskwardenNotReady
        exp_alerts:
          - exp_labels: {job: riskwarden, severity: critical}
            exp_annotations:
              summary: The agent takes no events.
              description: No replica has loaded its state and can reach its log.
              runbook_url: http://localhost:9464/static/runbook.html#riskwardennotready
      - eval_time: 20m
        alertname: RiskwardenLagging
        exp_alerts:
          - exp_labels: {job: riskwarden, severity: warning, instance: b}
            exp_annotations:
              summary: The agent is behind its log.
              description: b has 20k records to read, and plans wait.
              runbook_url: http://localhost:9464/static/runbook.html#riskwardenlagging
      - eval_time: 20m
        alertname: RiskwardenReloadFailed
        exp_alerts:
          - exp_labels: {job: riskwarden, severity: warning, what: config}
            exp_annotations:
              summary: Changed files were refused.
              description: The agent still runs on its previous config.
              runbook_url: http://localhost:9464/static/runbook.html#riskwardenreloadfailed

  - name: counted faults alert for an hour, even those from before the first scrape
    interval: 5m
    input_series:
      - {series: 'riskwarden_process_start_time_seconds{job="riskwarden", instance="a"}', values: 0x60}
      - {series: 'riskwarden_offset_gaps_total{job="riskwarden", instance="a"}', values: 1x60}
      - {series: 'riskwarden_events_rejected_total{job="riskwarden", instance="a"}', values: 0x24 3x35}
      - {series: 'riskwarden_action_attempts_total{job="riskwarden", instance="a", action="webhook", outcome="refused"}', values: 0x24 1x35}
      - {series: 'riskwarden_action_attempts_total{job="riskwarden", instance="a", action="kafka", outcome="delivered"}', values: 0+1x60}
    alert_rule_test:
      - eval_time: 5m
        alertname: RiskwardenEventsLost
        exp_alerts:
          - exp_labels: {job: riskwarden, severity: critical}
            exp_annotations:
              summary: Events left Kafka before they were read.
              description: There is a gap in the offsets, so counts and forecasts may be wrong.
              runbook_url: http://localhost:9464/static/runbook.html#riskwardeneventslost
      - {eval_time: 2h, alertname: RiskwardenEventsLost}
      - {eval_time: 2h, alertname: RiskwardenEventsRejected}
      - eval_time: 2h10m
        alertname: RiskwardenEventsRejected
        exp_alerts:
          - exp_labels: {job: riskwarden, severity: warning}
            exp_annotations:
              summary: A sender's events are being refused.
              description: About 3 events or payloads were invalid in the last hour.
              runbook_url: http://localhost:9464/static/runbook.html#riskwardeneventsrejected
      - {eval_time: 4h, alertname: RiskwardenEventsRejected}
      - eval_time: 2h10m
        alertname: RiskwardenActionFailed
        exp_alerts:
          - exp_labels: {job: riskwarden, severity: warning, action: webhook}
            exp_annotations:
              summary: A plan's action failed for good.
              description: A plan changed state, and its webhook receiver was not told.
              runbook_url: http://localhost:9464/static/runbook.html#riskwardenactionfailed
      - {eval_time: 4h, alertname: RiskwardenActionFailed}

  - name: actions that are retried in vain, and imports that never succeed
    interval: 5m
    input_series:
      - {series: 'riskwarden_process_start_time_seconds{job="riskwarden", instance="a"}', values: 0x20}
      - {series: 'riskwarden_actions_pending{job="riskwarden", instance="a"}', values: 2x20}
      - {series: 'riskwarden_action_attempts_total{job="riskwarden", instance="a", outcome="retrying"}', values: 0+1x20}
      - {series: 'riskwarden_actions_pending{job="riskwarden", instance="b"}', values: 2 0x19}
      - {series: 'riskwarden_action_attempts_total{job="riskwarden", instance="b", outcome="retrying"}', values: 0 1x19}
      - {series: 'riskwarden_imports_total{job="riskwarden", instance="a", name="jira", outcome="failed"}', values: 1x20}
      - {series: 'riskwarden_imports_total{job="riskwarden", instance="a", name="github", outcome="failed"}', values: 1x20}
      - {series: 'riskwarden_imports_total{job="riskwarden", instance="b", name="github", outcome="succeeded"}', values: 0x6 1x13}
    alert_rule_test:
      - eval_time: 30m
        alertname: RiskwardenActionsStuck
        exp_alerts:
          - exp_labels: {job: riskwarden, severity: warning, instance: a}
            exp_annotations:
              summary: A plan's receiver does not answer.
              description: 2 actions wait for delivery on a.
              runbook_url: http://localhost:9464/static/runbook.html#riskwardenactionsstuck
      - eval_time: 1h
        alertname: RiskwardenImportFailing
        exp_alerts:
          - exp_labels: {job: riskwarden, severity: warning, name: jira}
            exp_annotations:
              summary: A scheduled import keeps failing.
              description: Every run of the import jira in the last day failed.
              runbook_url: http://localhost:9464/static/runbook.html#riskwardenimportfailing
