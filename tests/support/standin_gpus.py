"""Stand-ins for GPUs in a lab node: the folders of sysfs that the survey reads, and nvidia-smi.

A scenario mounts BASE/NODE/* over the node's own. As a program, this makes (`up`) or removes (`down`) the folders.
"""

import shutil
import sys
from pathlib import Path

from support import smi_reports

BASE = Path("/var/tmp/ringup-molecule-gpus")
H100, V100, L40S = ("10de", "2330", "030200"), ("10de", "1db6", "030200"), ("10de", "26b9", "030200")
NVSWITCH, AUDIO = ("10de", "22a3", "068000"), ("10de", "22ba", "040300")
CONSOLE, CONNECTX = ("1a03", "2000", "030000"), ("15b3", "1021", "020700")

_NVIDIA_SMI = r"""#!/bin/sh
# A stand-in. It lists the 3D controllers in sysfs, if the "module" of its own version is loaded.
# A test makes it misbehave with commands in /run/standin-smi, and gives it another report in /run/standin-smi.xml.
[ ! -e /run/standin-smi ] || . /run/standin-smi
loaded=$(cat /sys/module/nvidia/version 2>/dev/null) || { echo "NVIDIA-SMI has failed"; exit 9; }
[ "$loaded" = VERSION ] || { echo "Failed to initialize NVML: Driver/library version mismatch"; exit 18; }
buses=$(grep -l 0x0302 /sys/bus/pci/devices/*/class | cut -d / -f 6) host=$(uname -n) index=0
case "$1" in
--query-gpu=uuid,name,memory.used)
  for bus in $buses; do echo "GPU-$host-$index, Stand-in, 0"; index=$((index + 1)); done ;;
-q)
  [ ! -e /run/standin-smi.xml ] || exec cat /run/standin-smi.xml
  echo '<nvidia_smi_log>'
  for bus in $buses; do
    device=$(cut -c 3- /sys/bus/pci/devices/$bus/device)
    cat <<END
GPU_ELEMENT
END
    index=$((index + 1))
  done
  echo '</nvidia_smi_log>' ;;
nvlink) cat /run/standin-nvlink 2>/dev/null || true ;;
--query-compute-apps=gpu_uuid) cat /run/standin-busy 2>/dev/null || true ;;
*) exit 2 ;;
esac
"""
_OF_THE_NODE = {"uuid": "GPU-$host-$index", "product_name": "Stand-in $device", "pci/pci_device_id": "${device}10DE"}
NVIDIA_SMI = _NVIDIA_SMI.replace("GPU_ELEMENT", smi_reports.gpu(changes=_OF_THE_NODE, at="0000$bus"))
MODPROBE = """#!/bin/sh -e
# A stand-in. The "module" that a stand-in package has built holds its version.
module=/lib/modules/$(uname -r)/updates/dkms/nvidia.ko
[ -e $module ]
[ ! -e /sys/module/nouveau ]
mkdir -p /sys/module/nvidia
cat $module > /sys/module/nvidia/version
"""


def write(node, path, text):
    target = BASE / node / path
    target.parent.mkdir(parents=True, exist_ok=True)
    target.write_text(f"{text}\n")


def plug(node, *devices):
    for slot, device in enumerate(devices):
        for name, value in zip(("vendor", "device", "class"), device, strict=True):
            write(node, f"pci/0000:{slot:02x}:00.0/{name}", f"0x{value}")


def up():
    for folder in ("pci", "module"):
        for node in ("node1", "node2", "node3", "node4"):
            (BASE / node / folder).mkdir(parents=True, exist_ok=True)


if __name__ == "__main__":
    shutil.rmtree(BASE, ignore_errors=True)
    if sys.argv[1] == "up":
        up()
