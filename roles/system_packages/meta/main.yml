---
galaxy_info:
  author: The ringup.cluster maintainers
  description: More of the distribution's packages, wherever jobs run
  license: GPL-3.0-or-later
  standalone: false
dependencies: []
