---
galaxy_info:
  author: The ringup.cluster maintainers
  description: The NVIDIA driver that fits each host
  license: GPL-3.0-or-later
  standalone: false
dependencies: []
