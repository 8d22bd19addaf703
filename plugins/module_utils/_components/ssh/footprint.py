"""What the logins between the nodes need: keys, names, the job sshd and the client's settings."""

from __future__ import annotations

from ..._base import paths
from ..._base.footprint import EVERYTHING, Block, File, Folder, Footprint, Group, Mention, Unit

FOOTPRINT = Footprint(
    "ssh",
    [
        Group(
            "The node's host key, and its key for each job user",
            [File(paths.HOST_KEY, secret=True), File(paths.user_key("*"), secret=True)],
        ),
        Group(
            "The job sshd, its settings, and the public keys that it accepts",
            [
                Unit(paths.SSHD_UNIT),
                File(paths.SSHD_CONFIG),
                Folder(paths.AUTHORIZED_KEYS, EVERYTHING, surveyed=True),
                File(paths.SSHD_PID),
            ],
        ),
        Group(
            "Client settings for job users, and the members' host keys",
            [
                File(paths.SSH_CLIENT_CONFIG),
                File(paths.SSH_JOB_CONFIG),
                File(paths.SSH_MEMBERS),
                File(paths.KNOWN_HOSTS),
            ],
        ),
        Group("The helper that tells a job's login from an administrator's", [File(paths.SSH_IS_FOR_JOB)]),
        Group(
            "One marked block with the members' names. All other lines stay", [Block(paths.HOSTS, custom_removal=True)]
        ),
        Group(
            "Only if jobs use your own sshd: one marked block with the members' keys, and the list of these files",
            [Mention("each job user's authorized_keys"), File(paths.HOMES_STATE)],
        ),
    ],
)
