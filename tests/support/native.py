"""Small C libraries that tests build."""

import subprocess
from pathlib import Path

SOURCES = Path(__file__).resolve().parent / "c"


def build(source, target, *flags):
    subprocess.run(["cc", "-shared", "-fPIC", "-O1", "-o", str(target), str(SOURCES / source), *flags], check=True)
    return target


def standin_gpu_libraries(folder):
    cuda = build("standin_cuda.c", folder / "libcuda.so.1", "-Wl,-soname,libcuda.so.1")
    return cuda, build("standin_nccl.c", folder / "libnccl.so.2", "-Wl,-soname,libnccl.so.2")


def standin_cublas(folder):
    return build("standin_cublas.c", folder / "libcublas.so.12", "-O3", "-Wl,-soname,libcublas.so.12")
