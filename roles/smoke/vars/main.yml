---
_ringup: "{{ lookup('ringup.cluster.planned', 'node') }}"
_ringup_run: "{{ lookup('ringup.cluster.planned', 'run') }}"
