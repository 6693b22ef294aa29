# For a scrape job named agtsbx. Metrics name no agent: `agtsbx stats` and the audit trail do.
groups:
  - name: agtsbx
    rules:
      - alert: AgtsbxDown
        expr: up{job="agtsbx"} == 0 or absent(up{job="agtsbx"})
        for: 2m
        labels: {severity: critical}
        annotations: {summary: The server cannot be scraped.}

      - alert: AgtsbxServerErrors
        expr: sum without (code) (increase(agtsbx_http_responses_total{code=~"5.."}[10m])) > 0
        for: 2m
        labels: {severity: critical}
        annotations: {summary: The server cannot make sandboxes or write its state. See agtsbx doctor.}

      - alert: AgtsbxThreatSeen
        expr: increase(agtsbx_threats_total[10m]) > 0
        labels: {severity: critical}
        annotations: {summary: A monitor saw a sign of ill intent. See agtsbx audit list --type threat.}

      - alert: AgtsbxAgentQuarantined
        expr: agtsbx_agents_quarantined > 0
        labels: {severity: warning}
        annotations: {summary: An agent is in quarantine. See agtsbx trust list.}

      # The second part keeps one failure of an idle server from counting as a rate.
      - alert: AgtsbxManyFailures
        expr: |
          increase(agtsbx_runs_failed_total[15m]) / sum without (outcome) (increase(agtsbx_runs_total[15m])) > 0.5
          and increase(agtsbx_runs_failed_total[15m]) >= 5
        for: 5m
        labels: {severity: warning}
        annotations: {summary: More than half of the runs fail. See agtsbx stats.}

      - alert: AgtsbxThrottling
        expr: increase(agtsbx_throttled_total[5m]) > 0
        for: 15m
        labels: {severity: warning}
        annotations: {summary: Quotas keep refusing runs. See agtsbx stats.}

      # Well before the 5 minutes after which a run is rejected by default.
      - alert: AgtsbxApprovalWaiting
        expr: agtsbx_runs_active{state="awaiting_approval"} > 0
        for: 1m
        labels: {severity: warning}
        annotations: {summary: A run waits for a person. See agtsbx approvals.}
