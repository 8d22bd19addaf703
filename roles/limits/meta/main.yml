---
galaxy_info:
  author: The ringup.cluster maintainers
  description: Open-file and locked-memory limits for job users
  license: GPL-3.0-or-later
  standalone: false
dependencies: []
