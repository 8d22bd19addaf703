---
galaxy_info:
  author: The ringup.cluster maintainers
  description: The apt sources of the GPU stack
  license: GPL-3.0-or-later
  standalone: false
dependencies: []
