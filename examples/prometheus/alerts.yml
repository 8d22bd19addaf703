---
# Example alerts on the metrics in ringup_metrics_dir. Name this file under rule_files in prometheus.yml.
groups:
  - name: ringup
    rules:
      - alert: RingupNodeSick
        expr: ringup_health_findings{severity="error"} > 0
        for: 2m
        annotations:
          summary: "{{ $labels.instance }} has {{ $labels.id }}. `ringup health` there gives the fix."

      - alert: RingupNodeWarns
        expr: ringup_health_findings{severity="warning"} > 0
        for: 1h
        annotations:
          summary: "{{ $labels.instance }} has had {{ $labels.id }} for an hour."

      - alert: RingupCannotDrain
        expr: ringup_health_held_by_ceiling == 1 or ringup_health_slurm_failed == 1
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} cannot be drained or put back. See `journalctl -t ringup` there."

      - alert: RingupNodeStaysOut
        expr: ringup_health_stays_out == 1
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} was drained three times in a day, and waits for an administrator."

      - alert: RingupCheckFails
        expr: ringup_health_check_failed == 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "The health of {{ $labels.instance }} is not known. See `journalctl -t ringup` there."

      # The file keeps its last verdict when the checks stop, or its disk is full.
      - alert: RingupChecksStopped
        expr: time() - ringup_health_last_check_timestamp_seconds > 3 * ringup_health_interval_seconds + 120
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} has stopped writing its checks' results."
