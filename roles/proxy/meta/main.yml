---
galaxy_info:
  author: The ringup.cluster maintainers
  description: A proxy for downloads and jobs
  license: GPL-3.0-or-later
  standalone: false
dependencies: []
