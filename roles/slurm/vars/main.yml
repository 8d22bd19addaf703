---
_ringup_run: "{{ lookup('ringup.cluster.planned', 'run') }}"
