---
- name: Install the CUDA toolkit and hold it
  ringup.cluster.gpu_packages:
    names: "{{ _ringup_gpu.cuda_packages }}"
  become: true
  when: _ringup_gpu is not none and _ringup_gpu.cuda_packages | length > 0
  tags: [packages]
