---
galaxy_info:
  author: The ringup.cluster maintainers
  description: Rules that let the members reach each other
  license: GPL-3.0-or-later
  standalone: false
dependencies: []
