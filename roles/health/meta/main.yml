---
galaxy_info:
  author: The ringup.cluster maintainers
  description: Each node's own checks, with draining and metrics
  license: GPL-3.0-or-later
  standalone: false
dependencies: []
