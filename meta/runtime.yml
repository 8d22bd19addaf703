---
requires_ansible: ">=2.19.0"
plugin_routing:
  modules:
    gpu_packages:
      action_plugin: ringup.cluster.job_stack
    nvidia_activate:
      action_plugin: ringup.cluster.job_stack
    nvidia_driver:
      action_plugin: ringup.cluster.job_stack
    nvidia_sources:
      action_plugin: ringup.cluster.job_stack
