---
galaxy_info:
  author: The ringup.cluster maintainers
  description: PyTorch or TensorFlow with Horovod, the same on every node
  license: GPL-3.0-or-later
  standalone: false
dependencies: []
