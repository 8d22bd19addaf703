---
galaxy_info:
  author: The ringup.cluster maintainers
  description: The job stack in a container on each node
  license: GPL-3.0-or-later
  standalone: false
dependencies: []
