---
galaxy_info:
  author: The ringup.cluster maintainers
  description: A Grid Engine queue with one slot for each GPU
  license: GPL-3.0-or-later
  standalone: false
dependencies: []
