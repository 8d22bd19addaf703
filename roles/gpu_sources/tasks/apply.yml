---
- name: Add the apt sources of the GPU stack
  ringup.cluster.nvidia_sources:
    url: "{{ _ringup_gpu.source.url }}"
    key_url: "{{ _ringup_gpu.source.key_url }}"
    fingerprint: "{{ _ringup_gpu.source.fingerprint }}"
    components: "{{ _ringup_gpu.source.components }}"
  become: true
  when: _ringup_gpu is not none and _ringup_gpu.source is not none
  tags: [packages]
