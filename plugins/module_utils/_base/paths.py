"""Where the collection keeps things on a node. Each component's footprint.py says which of these are its own."""

from __future__ import annotations

# Shared by all components.
ETC = "/etc/ringup"
OPT = "/opt/ringup"
LIB = "/var/lib/ringup"
CACHE = "/var/cache/ringup"
RUN = "/run/ringup"
JOB_BIN = f"{OPT}/bin"
LIBEXEC = f"{OPT}/libexec"
LOCAL_BIN = "/usr/local/bin"
UNITS = "/etc/systemd/system"
ENABLED_UNITS = f"{UNITS}/multi-user.target.wants"

# The roster.
ROSTER = f"{ETC}/roster.json"
ROSTER_FORMAT = 1
# Copies of our blocks in the files that cloud images rewrite at boot, and the service that puts them back.
BLOCKS = f"{ETC}/blocks"
RESTORE_PROGRAM = f"{LIBEXEC}/restore-blocks"
RESTORE_UNIT = f"{UNITS}/ringup-restore.service"
RESTORE_ENABLED = f"{ENABLED_UNITS}/ringup-restore.service"

# SSH.
HOSTS = "/etc/hosts"
HOMES_STATE = f"{ETC}/ssh/homes.json"
HOMES_FORMAT = 1
HOST_KEY = f"{ETC}/ssh/host_key"
USER_KEYS = f"{ETC}/ssh/keys"
AUTHORIZED_KEYS = f"{ETC}/ssh/authorized_keys"
KNOWN_HOSTS = f"{ETC}/ssh/known_hosts"
SSH_MEMBERS = f"{ETC}/ssh/ssh_members"
SSH_JOB_CONFIG = f"{ETC}/ssh/ssh_config"
SSH_CLIENT_CONFIG = "/etc/ssh/ssh_config.d/20-ringup.conf"
SSH_IS_FOR_JOB = f"{LIBEXEC}/ssh-is-for-job"
SSHD_CONFIG = f"{ETC}/ssh/sshd_config"
SSHD_UNIT = f"{UNITS}/ringup-sshd.service"
SSHD_ENABLED = f"{ENABLED_UNITS}/ringup-sshd.service"
SSHD_PID = "/run/ringup-sshd.pid"

# Limits and the firewall.
LIMITS = "/etc/security/limits.d/90-ringup.conf"
FIREWALL_STATE = f"{ETC}/firewall.json"
FIREWALL_FORMAT = 1

# Open MPI and NCCL.
HOSTFILE = f"{ETC}/hostfile"
PROFILE = "/etc/profile.d/ringup.sh"
LAUNCHER_STATE = f"{ETC}/launcher.json"
LAUNCHER_FORMAT = 1
SAME_PYTHON = f"{OPT}/same-python"
# In Open MPI's sysconfdir, which depends on the build.
MPI_PARAMETER_FILES = ("openmpi-mca-params.conf", "prte-mca-params.conf")
NCCL_CONF = "/etc/nccl.conf"

# The command for those who train.
COMMAND = f"{JOB_BIN}/ringup"
COMMAND_LINK = f"{LOCAL_BIN}/ringup"
HEALTH_SETTINGS = f"{ETC}/health.json"
HEALTH_FORMAT = 1
# In a job user's home, under .local/state/ringup.
JOB_FORMAT = 1
COPIES_FORMAT = 1

# The GPU stack.
DRIVER_STATE = f"{ETC}/driver.json"
DRIVER_FORMAT = 1
DRIVER_PIN = "/etc/apt/preferences.d/00-ringup-nvidia"
DRIVER_FENCE = "/etc/apt/preferences.d/01-ringup-nvidia-fence"
DRIVER_BUILD_LOG = "/var/log/ringup-nvidia-build.log"
NVIDIA_SOURCE = "/etc/apt/sources.list.d/ringup-nvidia.sources"
COMPONENTS_SOURCE = "/etc/apt/sources.list.d/ringup-components.sources"
# apt takes a key's format from the file's extension.
NVIDIA_ARMOURED_KEY = "/etc/apt/keyrings/ringup-nvidia.asc"
NVIDIA_BINARY_KEY = "/etc/apt/keyrings/ringup-nvidia.gpg"
NOUVEAU_BAN = "/etc/modprobe.d/ringup-nouveau.conf"
NVLINK_MODULES = "/etc/modules-load.d/ringup-nvlink.conf"
REBOOT_PENDING = f"{RUN}/reboot-pending"
NCCL_WHEELS = f"{OPT}/nccl"
NCCL_LOADER = "/etc/ld.so.conf.d/000-ringup-nccl.conf"

# The frameworks.
FRAMEWORKS_STATE = f"{ETC}/frameworks.json"
FRAMEWORKS_FORMAT = 1
ENVIRONMENTS = f"{OPT}/envs"
EXAMPLES = f"{OPT}/examples"

# The proxy.
PROXY_STATE = f"{ETC}/proxy.json"
PROXY_FORMAT = 1
PROXY_PROFILE = "/etc/profile.d/ringup-proxy.sh"
PROXY_JOB_FILES = f"{ETC}/proxy"
# apt reads the site's own files later, so they override this one.
PROXY_APT = "/etc/apt/apt.conf.d/00ringup-proxy"
PROXY_APT_CA = "/etc/apt/apt.conf.d/99ringup-proxy-ca"
PROXY_CA = "/usr/local/share/ca-certificates/ringup-proxy.crt"
PROXY_CA_BUNDLE = f"{ETC}/proxy-ca.pem"

# The bundle.
BUNDLE = f"{CACHE}/bundle"
BUNDLE_APT = f"{BUNDLE}/apt.conf"

# The job container.
CONTAINER_STATE = f"{ETC}/container.json"
CONTAINER_FORMAT = 1
CONTAINER_UNIT = f"{UNITS}/ringup-container.service"
CONTAINER_RUN = f"{LOCAL_BIN}/ringup-run"
CONTAINER_GPU_PROGRAM = f"{LIBEXEC}/container-gpus"
CONTAINER_BUILD_SETTINGS = "/run/ringup-build"
CDI = "/etc/cdi"
# container/gpu_devices.py has its own copy of this path, since it is installed as a program without imports.
CDI_SPEC = f"{CDI}/ringup.json"
# Release 0.1.0 wrote this one.
EARLIER_CDI_SPEC = f"{CDI}/nvidia-ringup.yaml"
# On the host: what the job container has as its /etc/ringup.
CONTAINER_ETC = f"{LIB}/container"
CONTAINER_ROSTER = f"{CONTAINER_ETC}/roster.json"
# On the host: interpreters that run a module in the job container, or in the one that builds the image.
PYTHON_IN = f"{LIBEXEC}/python-in-"

# Grid Engine.
GRIDENGINE_STATE = f"{ETC}/gridengine.json"
GRIDENGINE_FORMAT = 1
GRIDENGINE_LIMITS = f"{UNITS}/gridengine-exec.service.d/ringup.conf"
MODULE_FILES = f"{OPT}/modulefiles"
MODULES_PROFILE = "/etc/profile.d/zz-ringup.sh"
GPU_LOCKS = "/run/ringup-gpus"
GPU_LOCK_RULES = "/etc/tmpfiles.d/ringup-gpus.conf"
CUDA_WRAPPER = f"{LOCAL_BIN}/cuda-wrapper.sh"
CLAIM_GPUS = f"{LIBEXEC}/claim-gpus"
END_JOB = f"{LIBEXEC}/end-job"

# Slurm.
SLURM_ETC = "/etc/slurm"
SLURM_CONF = f"{SLURM_ETC}/slurm.conf"
SLURM_GRES = f"{SLURM_ETC}/gres.conf"
SLURM_CGROUP = f"{SLURM_ETC}/cgroup.conf"
SLURM_SPOOL = "/var/lib/ringup-slurm"
SLURM_JOB_LOG = f"{SLURM_SPOOL}/jobs.log"
SLURM_CONTROLLER_SPOOL = f"{SLURM_SPOOL}/controller"
SLURM_NODE_SPOOL = f"{SLURM_SPOOL}/node"
SLURM_TASK_PROLOG = f"{LIBEXEC}/slurm-task-prolog"
SLURMD_OPTIONS = f"{UNITS}/slurmd.service.d/ringup.conf"
SLURMCTLD_OPTIONS = f"{UNITS}/slurmctld.service.d/ringup.conf"
MUNGE_KEY = "/etc/munge/munge.key"
MUNGE_KEY_BEFORE = f"{MUNGE_KEY}.before-ringup"

# A node's own checks. Our slurm.conf names these three programs.
HEALTH_CHECK = f"{LIBEXEC}/health-check"
HEALTH_PROLOG = f"{LIBEXEC}/health-prolog"
HEALTH_EPILOG = f"{LIBEXEC}/health-epilog"
UPKEEP_SETTINGS = f"{ETC}/upkeep.json"
UPKEEP_STATE = f"{LIB}/upkeep-state.json"
UPKEEP_FORMAT = 1
# In memory, and so writable when the disk is not. A job container sees this folder too.
UPKEEP_STATE_COPY = f"{RUN}/upkeep-state.json"
UPKEEP_RESULT = f"{RUN}/upkeep-result.json"
UPKEEP_LOCK = f"{RUN}/upkeep.lock"
HEALTH_SERVICE = f"{UNITS}/ringup-health.service"
HEALTH_TIMER = f"{UNITS}/ringup-health.timer"
HEALTH_TIMER_ENABLED = f"{ENABLED_UNITS}/ringup-health.timer"

# The shared folder.
SHARED_FOLDER_STATE = f"{ETC}/shared-folder.json"
SHARED_FOLDER_FORMAT = 1

# The record of installed packages. It is not in /etc/ringup, since it stays for as long as the packages do.
PACKAGES_STATE = f"{LIB}/packages.json"
PACKAGES_FORMAT = 1


def user_key(user: str) -> str:
    return f"{USER_KEYS}/{user}.key"
