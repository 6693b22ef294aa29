# For `promtool test rules`: each alert is first quiet, and then fires for the one series that deserves it.
rule_files: [../../deploy/prometheus/alerts.yaml]
tests:
  - interval: 1m
    input_series:
      - {series: 'up{job="agtsbx", instance="a"}', values: 1 0x9}
      - {series: 'up{job="agtsbx", instance="b"}', values: 1x10}
    alert_rule_test:
      - {alertname: AgtsbxDown, eval_time: 2m}
      - alertname: AgtsbxDown
        eval_time: 3m
        exp_alerts:
          - exp_labels: {severity: critical, job: agtsbx, instance: a}
            exp_annotations: {summary: The server cannot be scraped.}

  - interval: 1m
    input_series:
      - {series: 'up{job="other"}', values: 1x10}
    alert_rule_test:
      - {alertname: AgtsbxDown, eval_time: 1m}
      - alertname: AgtsbxDown
        eval_time: 2m
        exp_alerts:
          - exp_labels: {severity: critical, job: agtsbx}
            exp_annotations: {summary: The server cannot be scraped.}

  - interval: 1m
    input_series:
      - {series: 'agtsbx_http_responses_total{instance="a", code="503"}', values: 0 0 1x9}
      - {series: 'agtsbx_http_responses_total{instance="b", code="403"}', values: 0+9x10}
    alert_rule_test:
      - {alertname: AgtsbxServerErrors, eval_time: 3m}
      - alertname: AgtsbxServerErrors
        eval_time: 4m
        exp_alerts:
          - exp_labels: {severity: critical, instance: a}
            exp_annotations: {summary: The server cannot make sandboxes or write its state. See agtsbx doctor.}

  - interval: 1m
    input_series:
      - {series: 'agtsbx_threats_total{instance="a"}', values: 4 4 4 5}
    alert_rule_test:
      - {alertname: AgtsbxThreatSeen, eval_time: 2m}
      - alertname: AgtsbxThreatSeen
        eval_time: 3m
        exp_alerts:
          - exp_labels: {severity: critical, instance: a}
            exp_annotations: {summary: A monitor saw a sign of ill intent. See agtsbx audit list --type threat.}

  - interval: 1m
    input_series:
      - {series: 'agtsbx_agents_quarantined{instance="a"}', values: 0 1}
    alert_rule_test:
      - {alertname: AgtsbxAgentQuarantined, eval_time: 0m}
      - alertname: AgtsbxAgentQuarantined
        eval_time: 1m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a}
            exp_annotations: {summary: An agent is in quarantine. See agtsbx trust list.}

  - interval: 1m
    input_series:
      - {series: 'agtsbx_runs_failed_total{instance="a"}', values: 0+6x20}
      - {series: 'agtsbx_runs_total{instance="a", outcome="exited"}', values: 0+10x20}
      - {series: 'agtsbx_runs_failed_total{instance="busy"}', values: 0+6x20}
      - {series: 'agtsbx_runs_total{instance="busy", outcome="exited"}', values: 0+10x20}
      - {series: 'agtsbx_runs_total{instance="busy", outcome="timeout"}', values: 0+3x20}
      - {series: 'agtsbx_runs_failed_total{instance="idle"}', values: 0 1x20}
      - {series: 'agtsbx_runs_total{instance="idle", outcome="exited"}', values: 0 1x20}
    alert_rule_test:
      - {alertname: AgtsbxManyFailures, eval_time: 5m}
      - alertname: AgtsbxManyFailures
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a}
            exp_annotations: {summary: More than half of the runs fail. See agtsbx stats.}

  - interval: 1m
    input_series:
      - {series: 'agtsbx_throttled_total{instance="a"}', values: 0+1x20}
      - {series: 'agtsbx_throttled_total{instance="once"}', values: 0 9x20}
    alert_rule_test:
      - {alertname: AgtsbxThrottling, eval_time: 15m}
      - alertname: AgtsbxThrottling
        eval_time: 16m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a}
            exp_annotations: {summary: Quotas keep refusing runs. See agtsbx stats.}

  - interval: 1m
    input_series:
      - {series: 'agtsbx_runs_active{state="awaiting_approval"}', values: 0 1x5}
      - {series: 'agtsbx_runs_active{state="running"}', values: 1x6}
    alert_rule_test:
      - {alertname: AgtsbxApprovalWaiting, eval_time: 1m}
      - alertname: AgtsbxApprovalWaiting
        eval_time: 2m
        exp_alerts:
          - exp_labels: {severity: warning, state: awaiting_approval}
            exp_annotations: {summary: A run waits for a person. See agtsbx approvals.}
