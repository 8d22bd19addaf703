---
galaxy_info:
  author: The ringup.cluster maintainers
  description: One folder of the head, on all nodes
  license: GPL-3.0-or-later
  standalone: false
dependencies: []
