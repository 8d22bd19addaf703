---
galaxy_info:
  author: The ringup.cluster maintainers
  description: SSH between all nodes, and names that resolve
  license: GPL-3.0-or-later
  standalone: false
dependencies: []
