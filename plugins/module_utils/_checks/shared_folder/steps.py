"""A write to the shared folder, which all nodes read."""
