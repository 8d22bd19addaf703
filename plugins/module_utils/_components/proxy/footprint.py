"""The proxy's settings and its CA certificate."""

from __future__ import annotations

from ..._base import paths
from ..._base.footprint import File, Footprint, Group

FOOTPRINT = Footprint(
    "proxy",
    [
        Group(
            "The proxy, for apt, for our own downloads and for job users",
            [
                File(paths.PROXY_APT, secret=True, custom_removal=True),
                File(paths.PROXY_STATE, secret=True, custom_removal=True),
                File(f"{paths.PROXY_JOB_FILES}/*", secret=True, custom_removal=True),
                File(paths.PROXY_PROFILE, custom_removal=True),
            ],
        ),
        Group(
            "The proxy's CA certificate",
            [
                File(paths.PROXY_CA, custom_removal=True),
                File(paths.PROXY_CA_BUNDLE, custom_removal=True),
                File(paths.PROXY_APT_CA, custom_removal=True),
            ],
        ),
    ],
)
