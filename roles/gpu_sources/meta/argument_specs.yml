---
# Written by `make docs` from the settings in plugins/plugin_utils and docs/generators/roles.py.
argument_specs:
  main:
    short_description: The apt sources of the GPU stack
    description:
      - The roles C(nvidia_driver), C(cuda) and C(nccl) run it by themselves. Hosts without a GPU skip all four.
    options:
      ringup_use_gpus:
        description:
          - Set it to false to treat this host as one without a GPU.
        type: bool
        default: true
      ringup_gpu_source:
        description:
          - Whose packages to use, NVIDIA's or the distribution's own. V(auto) takes the first that fits, and the
            other source's driver where the first has no complete one.
          - One of V(auto), V(nvidia), V(distribution).
          - It must be the same on all nodes.
        type: str
        default: auto
      ringup_nvidia_repository:
        description:
          - The URL of a mirror of NVIDIA's repository, above folders such as C(ubuntu2404/x86_64).
        type: str
      ringup_nvidia_key_url:
        description:
          - The URL of the repository's key. By default NVIDIA's file name, within the repository.
        type: str
      ringup_nvidia_key_fingerprint:
        description:
          - The fingerprint that the key must have, for a mirror that signs anew. By default NVIDIA's.
        type: str
