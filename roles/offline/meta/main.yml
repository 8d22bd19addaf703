---
galaxy_info:
  author: The ringup.cluster maintainers
  description: Install from a bundle, with no way out
  license: GPL-3.0-or-later
  standalone: false
dependencies: []
