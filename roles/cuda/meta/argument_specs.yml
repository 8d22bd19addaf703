---
# Written by `make docs` from the settings in plugins/plugin_utils and docs/generators/roles.py.
argument_specs:
  main:
    short_description: One CUDA toolkit for the cluster
    description:
      - Installs the compiler, libraries and command-line tools, without a driver or desktop programs.
    options:
      ringup_cuda_version:
        description:
          - Such as V(12) or V(12.9). By default one that fits all GPUs, and follows an installed toolkit or a kept
            driver. The choice stands until this variable changes it.
          - It must be the same on all nodes.
        type: str
      ringup_cuda_toolkit:
        description:
          - Set it to false to leave the toolkit out. NCCL and the smoke test do not need it.
        type: bool
        default: true
