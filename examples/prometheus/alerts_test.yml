---
# promtool test rules alerts_test.yml
rule_files: [alerts.yml]
evaluation_interval: 1m
tests:
  - name: An error alerts after two minutes, a warning after an hour, and a remark never
    interval: 1m
    input_series:
      - {series: 'ringup_health_findings{instance="a", id="gpu-ecc", severity="error"}', values: 1x5 stale}
      - {series: 'ringup_health_findings{instance="b", id="gpu-throttled", severity="warning"}', values: 1x70}
      - {series: 'ringup_health_findings{instance="c", id="host-oom", severity="info"}', values: 1x70}
    alert_rule_test:
      - {alertname: RingupNodeSick, eval_time: 1m, exp_alerts: []}
      - alertname: RingupNodeSick
        eval_time: 3m
        exp_alerts:
          - exp_labels: {instance: a, id: gpu-ecc, severity: error}
            exp_annotations: {summary: "a has gpu-ecc. `ringup health` there gives the fix."}
      - {alertname: RingupNodeSick, eval_time: 7m, exp_alerts: []}
      - {alertname: RingupNodeWarns, eval_time: 59m, exp_alerts: []}
      - alertname: RingupNodeWarns
        eval_time: 61m
        exp_alerts:
          - exp_labels: {instance: b, id: gpu-throttled, severity: warning}
            exp_annotations: {summary: b has had gpu-throttled for an hour.}

  - name: A node that the ceiling or a silent Slurm keeps in service, and one that stays out
    interval: 1m
    input_series:
      - {series: 'ringup_health_held_by_ceiling{instance="a"}', values: 1x5}
      - {series: 'ringup_health_slurm_failed{instance="a"}', values: 0x5}
      - {series: 'ringup_health_stays_out{instance="a"}', values: 0x5}
      - {series: 'ringup_health_held_by_ceiling{instance="b"}', values: 0x5}
      - {series: 'ringup_health_slurm_failed{instance="b"}', values: 1x5}
      - {series: 'ringup_health_held_by_ceiling{instance="c"}', values: 0x5}
      - {series: 'ringup_health_stays_out{instance="c"}', values: 1x5}
    alert_rule_test:
      - alertname: RingupCannotDrain
        eval_time: 3m
        exp_alerts:
          - exp_labels: {instance: a, severity: critical}
            exp_annotations: {summary: "a cannot be drained or put back. See `journalctl -t ringup` there."}
          - exp_labels: {instance: b, severity: critical}
            exp_annotations: {summary: "b cannot be drained or put back. See `journalctl -t ringup` there."}
      - alertname: RingupNodeStaysOut
        eval_time: 1m
        exp_alerts:
          - exp_labels: {instance: c, severity: warning}
            exp_annotations: {summary: "c was drained three times in a day, and waits for an administrator."}

  - name: Checks that keep failing, and checks that have stopped
    interval: 1m
    input_series:
      - {series: 'ringup_health_check_failed{instance="a"}', values: 1x15}
      - {series: 'ringup_health_last_check_timestamp_seconds{instance="a"}', values: 0+60x15}
      - {series: 'ringup_health_interval_seconds{instance="a"}', values: 60x15}
      - {series: 'ringup_health_check_failed{instance="b"}', values: 1 0x14}
      - {series: 'ringup_health_last_check_timestamp_seconds{instance="b"}', values: 0 60x14}
      - {series: 'ringup_health_interval_seconds{instance="b"}', values: 60x15}
    alert_rule_test:
      - alertname: RingupCheckFails
        eval_time: 11m
        exp_alerts:
          - exp_labels: {instance: a, severity: warning}
            exp_annotations: {summary: "The health of a is not known. See `journalctl -t ringup` there."}
      - {alertname: RingupChecksStopped, eval_time: 5m, exp_alerts: []}
      - alertname: RingupChecksStopped
        eval_time: 7m
        exp_alerts:
          - exp_labels: {instance: b, severity: warning}
            exp_annotations: {summary: b has stopped writing its checks' results.}
