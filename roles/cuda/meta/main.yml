---
galaxy_info:
  author: The ringup.cluster maintainers
  description: One CUDA toolkit for the cluster
  license: GPL-3.0-or-later
  standalone: false
dependencies: []
