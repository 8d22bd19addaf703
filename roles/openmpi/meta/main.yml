---
galaxy_info:
  author: The ringup.cluster maintainers
  description: Open MPI, its parameters, the hostfile and the job environment
  license: GPL-3.0-or-later
  standalone: false
dependencies: []
