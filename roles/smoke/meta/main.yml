---
galaxy_info:
  author: The ringup.cluster maintainers
  description: Prove the cluster with a real all-reduce
  license: GPL-3.0-or-later
  standalone: false
dependencies: []
