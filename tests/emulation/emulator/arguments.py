"""Check a launch's arguments against the kernel's C++ signature, which CuPy never does."""

from collections.abc import Sequence

import numpy as np

from tests.emulation.emulator import abi

Argument = np.ndarray | np.generic | None

# What CuPy passes for a Python number, whatever the kernel expects.
_PYTHON_SCALARS = {bool: np.bool_, int: np.int64, float: np.float64}
_STRUCT_OR_VOID = b"V"


def check_arguments(
    kernel: str, parameters: Sequence[abi.Parameter], arguments: Sequence[object]
) -> list[Argument]:
    """Return the arguments with Python numbers converted, or raise `TypeError`."""
    if len(arguments) != len(parameters):
        raise TypeError(f"{kernel} takes {len(parameters)} arguments, but got {len(arguments)}")

    checked = []
    for index, (parameter, argument) in enumerate(zip(parameters, arguments, strict=True)):
        if type(argument) in _PYTHON_SCALARS:
            argument = _PYTHON_SCALARS[type(argument)](argument)
        if not _fits(argument, parameter):
            raise TypeError(
                f"argument {index} of {kernel} must be {_describe_parameter(parameter)}, "
                f"but is {_describe_argument(argument)}"
            )
        if isinstance(argument, np.ndarray) and not argument.flags.c_contiguous:
            raise TypeError(f"argument {index} of {kernel} is not C-contiguous")
        checked.append(argument)
    return checked


def _fits(argument: object, parameter: abi.Parameter) -> bool:
    if not parameter.is_pointer:
        if not isinstance(argument, np.generic):
            return False
        return (argument.dtype.kind, argument.itemsize) == (parameter.kind.decode(), parameter.size)
    if not isinstance(argument, np.ndarray):
        return argument is None
    return parameter.kind == _STRUCT_OR_VOID or argument.dtype == _dtype(parameter)


def _dtype(parameter: abi.Parameter) -> np.dtype:
    return np.dtype(f"{parameter.kind.decode()}{parameter.size}")


def _describe_parameter(parameter: abi.Parameter) -> str:
    return f"{'an array' if parameter.is_pointer else 'a scalar'} of {_dtype(parameter)}"


def _describe_argument(argument: object) -> str:
    if isinstance(argument, np.ndarray):
        return f"an array of {argument.dtype}"
    if isinstance(argument, np.generic):
        return f"a scalar of {argument.dtype}"
    return f"of type {type(argument).__name__}"
