---
galaxy_info:
  author: The ringup.cluster maintainers
  description: Slurm, from the distribution's packages
  license: GPL-3.0-or-later
  standalone: false
dependencies: []
