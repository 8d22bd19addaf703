---
galaxy_info:
  author: The ringup.cluster maintainers
  description: The command ringup, rsync and compilers
  license: GPL-3.0-or-later
  standalone: false
dependencies: []
