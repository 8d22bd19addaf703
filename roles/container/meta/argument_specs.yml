---
# Written by `make docs` from the settings in plugins/plugin_utils and docs/generators/roles.py.
argument_specs:
  main:
    short_description: The job stack in a container on each node
    description:
      - Installs the engine, gets one image onto every node and runs it as a service. The roles after it then work
        inside that container.
    options:
      ringup_container:
        description:
          - The engine that runs the job stack in a container. The host then keeps only the driver, the engine and
            the container toolkit.
          - One of V(podman), V(docker).
          - It must be the same on all nodes.
        type: str
      ringup_container_base:
        description:
          - The Debian or Ubuntu image to build on. By default the builder's own release, made from its package
            sources.
          - It must be the same on all nodes.
        type: str
      ringup_container_image:
        description:
          - A ready image, which one node has or can pull. Nothing is built or installed into it.
          - It must be the same on all nodes.
        type: str
      ringup_container_volumes:
        description:
          - More volumes, as V(SOURCE:/PATH). The job users' homes are always there.
        type: list
        elements: str
        default: []
