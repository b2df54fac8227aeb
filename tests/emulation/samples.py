"""The small kernels on which the equipment itself is tested."""

from pathlib import Path


def read_source(name: str) -> str:
    return f'#line 1 "{name}"\n' + Path(__file__).with_name(name).read_text()


FAULTY_SOURCE = read_source("faulty_kernels.cu")
SOUND_SOURCE = read_source("sound_kernels.cu")
SOUND_KERNELS = (
    "row_sums<float>",
    "row_sums<double>",
    "reverse",
    "number_bytes",
    "collectives",
    "atomics",
    "arithmetic<float>",
    "arithmetic<double>",
    "record_arrivals",
)
