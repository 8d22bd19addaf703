---
galaxy_info:
  author: The ringup.cluster maintainers
  description: Search for faster NCCL settings
  license: GPL-3.0-or-later
  standalone: false
dependencies: []
