"""Where the collection keeps things on a node."""

from __future__ import annotations

ETC = "/etc/ringup"
ROSTER = f"{ETC}/roster.json"
ROSTER_FORMAT = 1
HOSTFILE = f"{ETC}/hostfile"
FIREWALL_STATE = f"{ETC}/firewall.json"
FIREWALL_FORMAT = 1
HOMES_STATE = f"{ETC}/ssh/homes.json"
HOMES_FORMAT = 1
DRIVER_STATE = f"{ETC}/driver.json"
DRIVER_FORMAT = 1
REBOOT_PENDING = "/run/ringup/reboot-pending"
FRAMEWORKS_STATE = f"{ETC}/frameworks.json"
FRAMEWORKS_FORMAT = 1
HOST_KEY = f"{ETC}/ssh/host_key"
USER_KEYS = f"{ETC}/ssh/keys"
AUTHORIZED_KEYS = f"{ETC}/ssh/authorized_keys"
SSHD_CONFIG = f"{ETC}/ssh/sshd_config"
SSHD_UNIT = "/etc/systemd/system/ringup-sshd.service"
SSHD_ENABLED = "/etc/systemd/system/multi-user.target.wants/ringup-sshd.service"
SSHD_PID = "/run/ringup-sshd.pid"
# Copies of our blocks in the files that cloud images rewrite at boot, and the service that puts them back.
BLOCKS = f"{ETC}/blocks"
RESTORE_UNIT = "/etc/systemd/system/ringup-restore.service"
RESTORE_ENABLED = "/etc/systemd/system/multi-user.target.wants/ringup-restore.service"
SSH_CLIENT_CONFIG = "/etc/ssh/ssh_config.d/20-ringup.conf"
LIMITS = "/etc/security/limits.d/90-ringup.conf"
PROFILE = "/etc/profile.d/ringup.sh"
LAUNCHER_STATE = f"{ETC}/launcher.json"
LAUNCHER_FORMAT = 1
JOB_BIN = "/opt/ringup/bin"
PROXY_STATE = f"{ETC}/proxy.json"
PROXY_FORMAT = 1
PROXY_PROFILE = "/etc/profile.d/ringup-proxy.sh"
GRIDENGINE_STATE = f"{ETC}/gridengine.json"
GRIDENGINE_FORMAT = 1
GRIDENGINE_LIMITS = "/etc/systemd/system/gridengine-exec.service.d/ringup.conf"
MODULES_PROFILE = "/etc/profile.d/zz-ringup.sh"
GPU_LOCKS = "/run/ringup-gpus"
GPU_LOCK_RULES = "/etc/tmpfiles.d/ringup-gpus.conf"
CUDA_WRAPPER = "/usr/local/bin/cuda-wrapper.sh"
CACHE = "/var/cache/ringup"
BUNDLE = f"{CACHE}/bundle"
BUNDLE_APT = f"{BUNDLE}/apt.conf"
CONTAINER_STATE = f"{ETC}/container.json"
CONTAINER_FORMAT = 1
CONTAINER_RUN = "/usr/local/bin/ringup-run"
OPT = "/opt/ringup"
LIB = "/var/lib/ringup"
# Not in /etc/ringup, since it stays for as long as the packages do.
PACKAGES_STATE = f"{LIB}/packages.json"
PACKAGES_FORMAT = 1
# On the host: what the job container has as its /etc/ringup.
CONTAINER_ETC = f"{LIB}/container"
# On the host: interpreters that run a module in the job container, or in the one that builds the image.
PYTHON_IN = "/opt/ringup/libexec/python-in-"


def user_key(user: str) -> str:
    return f"{USER_KEYS}/{user}.key"
