---
# Written by `make docs` from the settings in plugins/plugin_utils and docs/generators/roles.py.
argument_specs:
  main:
    short_description: PyTorch or TensorFlow, with or without Horovod, the same on every node
    description:
      - Downloads and compiles once for each kind of node, through a cache on the controller. It includes the role
        C(openmpi).
    options:
      ringup_frameworks:
        description:
          - The frameworks to install. The first gives C(python) and C(horovodrun). An empty list means none, and
            leaves alone what is installed.
          - Any of V(pytorch), V(tensorflow).
          - It must be the same on all nodes.
        type: list
        elements: str
        default:
          - pytorch
      ringup_horovod:
        description:
          - Set it to false to install the frameworks alone. Nothing is compiled then.
          - It must be the same on all nodes.
        type: bool
        default: true
      ringup_pytorch_version:
        description:
          - Such as V(2.10.0) or V(2.10.0+cu126). By default one that supports the cluster's GPUs.
          - It must be the same on all nodes.
        type: str
      ringup_tensorflow_version:
        description:
          - Such as V(2.21.0). By default the one that the patches are tested with.
          - It must be the same on all nodes.
        type: str
      ringup_pip_packages:
        description:
          - More requirements for each environment. Their programs are on a job's PATH.
          - It must be the same on all nodes.
        type: list
        elements: str
        default: []
      ringup_spark:
        description:
          - Add pyspark to PyTorch's environment, and install Java.
          - It must be the same on all nodes.
        type: bool
        default: false
      ringup_example_data:
        description:
          - Install the distribution's Fashion-MNIST, which one example trains on.
        type: bool
        default: false
      ringup_cache_dir:
        description:
          - The controller's folder for wheels. It may be deleted at any time.
          - It must be the same on all nodes.
        type: str
        default: ~/.cache/ringup/horovod
