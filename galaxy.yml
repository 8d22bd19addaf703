---
namespace: ringup
name: cluster
version: 0.2.0
readme: README.md
description: Take bare Linux machines to a deep-learning cluster that is proven by a real all-reduce.
authors:
  - The ringup.cluster maintainers
license:
  - GPL-3.0-or-later
tags: [infrastructure, linux, hpc, gpu, mpi, nccl, slurm]
dependencies: {}
build_ignore:
  - .*
  - "*.tar"
  - "*.tar.gz"
  - "*.key"
  - "*id_ed25519*"
  - "*id_rsa*"
  - "*/reports"
  - "*/__pycache__"
  - Makefile
  - ansible.cfg
  - benchmarks
  - collections
  - molecule
  - pyproject.toml
  - reports
  - requirements-dev.*
  - tests
