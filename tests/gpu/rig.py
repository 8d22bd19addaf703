"""Two nodes out of one machine: namespaces on a bridge, each with its own sshd and private copies of what roles write.

It needs only the standard library. All of it lives in private mount, network and pid namespaces, so the machine is as
it was when their first process ends.
"""

import os
import shutil
import socket
import subprocess
import sys
import time
import zipfile
from pathlib import Path

KIT = Path(__file__).resolve().parent / "kit"
NODES = {"gpu1": "10.213.240.11", "gpu2": "10.213.240.12"}
PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
TOOLS = ("ssh", "ssh-keygen", "sshd", "ip")
# Folder, and its entries that start empty. All others are seen as they are.
PRIVATE = {
    "/run": ("systemd", "sshd", "ringup", "dbus"),
    "/root": (".ssh", ".ansible", ".cache", ".nv"),
    "/opt": ("ringup",),
    "/usr/local/bin": (),
    "/var": ("log", "cache", "tmp"),
    "/tmp": (),
}


def sh(*command):
    subprocess.run([str(word) for word in command], check=True)


def _shadow(stage, folder, empty):
    """Cover a folder with a tmpfs. An overlay would hide the driver's files, which a container engine mounts singly."""
    sh("mount", "-t", "tmpfs", "-o", f"mode={os.stat(folder).st_mode & 0o7777:o}", "rig", stage)
    if folder == "/etc":
        sh("cp", "-a", "/etc/.", stage)
    for entry in Path(folder).iterdir() if folder != "/etc" else ():
        target = stage / entry.name
        if entry.name in empty:
            target.mkdir()
        elif entry.is_symlink():
            target.symlink_to(os.readlink(entry))
        elif entry.is_dir() or entry.is_file():
            target.mkdir() if entry.is_dir() else target.touch()
            # Not recursive for the folder that holds the stage itself.
            sh("mount", "--no-mtab", "--bind" if entry in stage.parents else "--rbind", entry, target)
    sh("mount", "--no-mtab", "--move", stage, folder)


def _make_private(work, folders):
    (work / "stage").mkdir(exist_ok=True)
    for folder in folders:
        _shadow(work / "stage", folder, PRIVATE.get(folder, ()))


def unpack_tools(folder, tools):
    """Unpack the kit's packages. Returns the paths of those programs, and the folders of their libraries."""
    debs = sorted(KIT.glob("*.deb"))
    if not debs:
        sys.exit(f"This machine lacks {', '.join(tools)}. Run `make gpu-kit` where there is a network.")
    for deb in debs:
        sh("dpkg-deb", "--extract", deb, folder)
    places = [folder / place for place in ("usr/sbin", "usr/bin", "bin")]
    programs = [next(place / tool for place in places if (place / tool).is_file()) for tool in tools]
    return programs, sorted({str(path.parent) for path in folder.rglob("lib*.so.*")})


def _unpack_kit(work):
    """Add the programs and Python packages that the machine lacks."""
    if missing := [tool for tool in TOOLS if not shutil.which(tool)]:
        programs, folders = unpack_tools(work / "kit", missing)
        for program in programs:
            shutil.copy(program, "/usr/local/bin")
        Path("/etc/ld.so.conf.d/zz-rig.conf").write_text("\n".join(folders) + "\n")
        sh("ldconfig", "-X")
    for wheel in KIT.glob("*.whl"):
        with zipfile.ZipFile(wheel) as archive:
            archive.extractall(work / "python")


def _configure_ssh(work):
    shutil.rmtree("/etc/ssh", ignore_errors=True)
    shutil.rmtree("/etc/ringup", ignore_errors=True)
    Path("/etc/ssh/ssh_config.d").mkdir(parents=True)
    Path("/etc/ssh/ssh_config").write_text("Include /etc/ssh/ssh_config.d/*.conf\n")
    Path("/etc/shadow").write_text("root:*:1:0:99999:7:::\n")
    if "\nsshd:" not in Path("/etc/passwd").read_text():
        with open("/etc/passwd", "a") as users:
            users.write("sshd:x:64999:65534::/run/sshd:/usr/sbin/nologin\n")
    Path("/etc/hosts").write_text("127.0.0.1 localhost\n")
    Path("/etc/resolv.conf").unlink(missing_ok=True)
    for name in ("login", *NODES):
        sh("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", work / name)
    pins = (f"{address} {(work / f'{name}.pub').read_text()}" for name, address in NODES.items())
    (work / "known_hosts").write_text("".join(pins))


def _node(work, name):
    """Runs in the node's own namespaces, and becomes its sshd."""
    print("unshared", flush=True)
    sys.stdin.readline()
    socket.sethostname(name)
    _make_private(work, ("/etc", "/run", "/root", "/opt", "/usr/local/bin"))
    sh("mount", "-t", "tmpfs", "rig", "/dev/shm")
    for command in ("link set lo up", f"address add {NODES[name]}/24 dev rig0", "link set rig0 up"):
        sh("ip", *command.split())
    Path("/run/sshd").mkdir(exist_ok=True)
    Path("/root/.ssh").mkdir(mode=0o700, exist_ok=True)
    shutil.copy(work / "login.pub", "/root/.ssh/authorized_keys")
    settings = [f"HostKey {work / name}", "UsePAM no", "PasswordAuthentication no", "PermitRootLogin prohibit-password"]
    passed_on = [f"{key}={os.environ[key]}" for key in ("PATH", "LD_LIBRARY_PATH") if os.environ.get(key)]
    # Without an id of its own, NCCL takes both nodes for one and refuses the second rank on the GPU.
    settings += [f"SetEnv NCCL_HOSTID={name} {' '.join(passed_on)}", "Subsystem sftp internal-sftp"]
    Path("/etc/ssh/sshd_config").write_text("\n".join(settings) + "\n")
    sshd = shutil.which("sshd")
    os.execv(sshd, [sshd, "-D", "-E", str(work / f"{name}.log")])


def _wait_for(address):
    deadline = time.monotonic() + 60
    while True:
        try:
            return socket.create_connection((address, 22), 1).close()
        except OSError:
            if time.monotonic() > deadline:
                raise
            time.sleep(0.2)


def start(work):
    """Call this as the first process of new mount, network and pid namespaces."""
    if os.getpid() != 1:
        sys.exit("The rig must run in namespaces of its own. Use run.py.")
    os.environ["PATH"] = f"{PATH}:{os.environ.get('PATH', '')}"
    _make_private(work, ("/etc", *PRIVATE))
    _unpack_kit(work)
    _configure_ssh(work)
    for command in (
        "link set lo up",
        "link add rig type bridge",
        "address add 10.213.240.1/24 dev rig",
        "link set rig up",
    ):
        sh("ip", *command.split())
    for name, address in NODES.items():
        command = ["unshare", "--mount", "--net", "--uts", sys.executable, __file__, work, name]
        node = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        node.stdout.readline()
        sh("ip", "link", "add", name, "up", "master", "rig", "type", "veth", "peer", "name", "rig0", "netns", node.pid)
        node.stdin.close()
        _wait_for(address)


def inventory(work):
    variables = {
        "ansible_user": "root",
        "ansible_python_interpreter": "/usr/bin/python3",
        "ansible_ssh_private_key_file": str(work / "login"),
        "ansible_ssh_common_args": f"-o UserKnownHostsFile={work}/known_hosts",
        "ringup_ssh_port": 22,
        "ringup_cuda_toolkit": False,
        "ringup_frameworks": [],
    }
    return {
        "cluster": {"hosts": {name: {"ansible_host": address} for name, address in NODES.items()}, "vars": variables}
    }


if __name__ == "__main__":
    _node(Path(sys.argv[1]), sys.argv[2])
