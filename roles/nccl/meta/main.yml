---
galaxy_info:
  author: The ringup.cluster maintainers
  description: One NCCL for the cluster, and its settings
  license: GPL-3.0-or-later
  standalone: false
dependencies: []
