"""A node's packages in a temporary folder: real apt and dpkg, with stand-in repositories as their only sources."""

import os
import shutil
import subprocess
from dataclasses import replace

from support import standin_repository as repository
from support.relations import canonical, debian, nvidia
from support.relations.package import Package
from support.surveys import node, plan

from plugins.module_utils._base import paths
from plugins.module_utils._checks.gpu_state.model import GpuState
from plugins.module_utils._components.gpu import apt_sources, driver, libraries
from plugins.module_utils._platform.debian import apt, kernel
from plugins.module_utils._survey import gpu as survey
from plugins.module_utils._survey.facts import PciDevice, Platform

KERNEL = os.uname().release
MACHINES = {"amd64": "x86_64", "arm64": "aarch64"}
COMPONENTS = {"Ubuntu": repository.UBUNTU_COMPONENTS, "Debian": ("main", "contrib", "non-free", "non-free-firmware")}
# What the driver needs of the rest of a distribution, and a program of the site's that needs the driver.
_SYSTEM = [
    *(Package(name, "1") for name in ("adduser", "ocl-icd-libopencl1", "xserver-xorg-core", "infiniband-diags")),
    Package("gcc-12", "12.3.0"),
    Package("zstd", "1.5.5"),
    Package("renderer", "1", ["libnvidia-compute-535"]),
    repository.headers(KERNEL),
]
_PATHS = {
    apt: ("STATUS", "_JOURNAL"),
    apt_sources: ("_SOURCES_LIST",),
    kernel: ("MODULES", "CONFIG"),
    paths: (
        *("DRIVER_STATE", "DRIVER_PIN", "DRIVER_FENCE", "DRIVER_BUILD_LOG", "PACKAGES_STATE", "BUNDLE_APT"),
        *("NVIDIA_SOURCE", "COMPONENTS_SOURCE", "NVIDIA_ARMOURED_KEY", "NVIDIA_BINARY_KEY"),
    ),
}
_FOLDERS = (
    *("etc/apt/apt.conf.d", "etc/apt/preferences.d", "etc/apt/sources.list.d", "var/log/apt", "usr/bin", "boot"),
    *("var/lib/apt/lists/partial", "var/cache/apt/archives/partial", "var/lib/dpkg/updates", "var/lib/dpkg/info"),
    f"lib/modules/{KERNEL}",
)


class Repositories:
    """A distribution's archive and NVIDIA's repository. Without `installable` there are only their lists."""

    def __init__(self, root, distribution, version, architecture, signer=None, installable=False):
        self.root, self.signer, self.architecture = root, signer, architecture
        self.platform = Platform(distribution, version, MACHINES[architecture])
        name = f"{distribution.lower()}{version.replace('.', '')}"
        self.folder = f"{name}/{'sbsa' if architecture == 'arm64' else 'x86_64'}"
        own = canonical.archive(version, KERNEL) if distribution == "Ubuntu" else debian.archive(version)
        self.own, self.nvidias = [*_SYSTEM, *own], list(nvidia.repository(self.folder))
        self.known = repository.contents(KERNEL) if installable else None
        repository.archive(root / "archive", distribution, COMPONENTS[distribution], self.own, architecture, self.known)
        self.url = self.mirror(root / "repos")

    def mirror(self, root, without=(), fields=repository.NVIDIA):
        """The URL of a copy of NVIDIA's repository. `without` holds names, and names with =version."""
        kept = [one for one in self.nvidias if not {one.name, f"{one.name}={one.version}"}.intersection(without)]
        repository.flat(root / self.folder, kept, self.architecture, self.known, self.signer, fields)
        return f"file:{root}"


class Machine:
    def __init__(self, root, repositories, monkeypatch):
        self.root, self.repositories, self.url = root, repositories, repositories.url
        for folder in _FOLDERS:
            (root / folder).mkdir(parents=True)
        (root / "var/lib/dpkg/status").touch()
        self._keep_apt_inside(monkeypatch)
        for module, names in _PATHS.items():
            for name in names:
                monkeypatch.setattr(module, name, f"{root}{getattr(module, name)}")
        monkeypatch.setattr(survey, "which", lambda name: shutil.which(name, path=root / "usr/bin"))
        monkeypatch.setattr(driver, "which", survey.which)
        monkeypatch.setattr(survey, "gpu_state", GpuState)
        monkeypatch.setattr(survey, "toolkits", self._toolkits)
        monkeypatch.setattr(survey, "peek", lambda path: "")
        components = " ".join(COMPONENTS[repositories.platform.distribution])
        self.write("etc/apt/sources.list", f"deb [trusted=yes] file:{repositories.root}/archive standin {components}\n")

    def _keep_apt_inside(self, monkeypatch):
        options = "--force-not-root --force-script-chrootless --force-unsafe-io --log=/dev/null"
        self.write("tools/dpkg", f'#!/bin/sh\nexec /usr/bin/dpkg --root={self.root} {options} "$@"\n')
        self.write("tools/dkms", "#!/bin/sh\nexit 1\n")
        for tool in (self.root / "tools").iterdir():
            tool.chmod(0o755)
        settings = {
            "Dir": self.root,
            "Dir::State::status": self.root / "var/lib/dpkg/status",
            "Dir::Bin::dpkg": self.root / "tools/dpkg",
            "APT::Architecture": self.repositories.architecture,
            "APT::Architectures": self.repositories.architecture,
            "APT::Sandbox::User": "root",
            "APT::Cache-Start": 2**21,
            "Acquire::Languages": "none",
            "Dpkg::Use-Pty": "false",
            "DPkg::Inhibit-Shutdown": "false",
        }
        self.write("apt.conf", "".join(f'{name} "{value}";\n' for name, value in settings.items()))
        monkeypatch.setenv("APT_CONFIG", str(self.root / "apt.conf"))
        monkeypatch.setenv("PATH", f"{self.root}/tools:{os.environ['PATH']}:/usr/sbin:/sbin")

    def _toolkits(self):
        return [f"/{path.parents[1].relative_to(self.root)}" for path in self.root.glob("usr/local/cuda-*/bin/nvcc")]

    def write(self, path, text):
        (self.root / path).parent.mkdir(parents=True, exist_ok=True)
        (self.root / path).write_text(text)

    def apt_get(self, *arguments):
        command = ["apt-get", "-qy", "--no-install-recommends", *arguments]
        done = subprocess.run(command, env={**os.environ, "LC_ALL": "C"}, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def install(self, *names):
        """As the site would."""
        self.apt_get("update")
        self.apt_get("install", *names)

    def suppose_installed(self, *names):
        """Write into dpkg's status what apt would install. This works for another architecture too."""
        self.apt_get("update")
        unpacked = apt.would_do(names).unpacked
        chosen = [one for one in self.repositories.own if unpacked.get(one.name) == one.version]
        stanzas = (repository.control(one, self.repositories.architecture) for one in chosen)
        self.write("var/lib/dpkg/status", "".join(f"{stanza}Status: install ok installed\n\n" for stanza in stanzas))
        if any("nvidia-smi" in one.holds for one in chosen):
            self.write("usr/bin/nvidia-smi", "")
            (self.root / "usr/bin/nvidia-smi").chmod(0o755)

    def add_nvidias_repository(self):
        """As the site would."""
        self.write("etc/apt/sources.list.d/cuda.list", f"deb [trusted=yes] {self.url}/{self.repositories.folder} /\n")

    def versions(self):
        return {name: one.version for name, one in apt.installed().items()}

    def plan(self, gpu="2330", nvswitch=False, **variables):
        pci = [PciDevice("a", "10de", gpu, "030200")]
        if nvswitch:
            pci.append(PciDevice("b", "10de", "22a3", "068000"))
        found = replace(survey.software(apt.installed()), secure_boot="off", nvlink5_bridge=False)
        one = node(1, variables, pci=pci, platform=self.repositories.platform, gpu=found)
        return plan(one).nodes[one.name].changes.gpu

    def add_sources(self, made):
        signer = self.repositories.signer
        url = f"{self.url}/{self.repositories.folder}" if made.source.url else None
        key = signer.public_key.encode()
        return apt_sources.ensure(url, "", signer.fingerprint, made.source.components, lambda _: key, dry=False)

    def provision(self, **options):
        """What the roles gpu_sources, nvidia_driver and cuda do. Returns the steps that changed something."""
        made = self.plan(**options)
        done = [change.path for change in self.add_sources(made)] if made.source else []
        done += driver.ensure(made.driver, check_mode=False) if made.driver else []
        return done + (libraries.install(made.cuda_packages, check_mode=False) if made.cuda_packages else [])
