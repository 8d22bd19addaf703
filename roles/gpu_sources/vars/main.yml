---
_ringup: "{{ lookup('ringup.cluster.planned', 'node') }}"
_ringup_gpu: "{{ _ringup.changes.gpu }}"
