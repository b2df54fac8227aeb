"""Mirrors of the structs in ``include/entry.h`` and ``runtime/launch.h``."""

from ctypes import (
    POINTER,
    Structure,
    c_bool,
    c_char,
    c_char_p,
    c_int,
    c_size_t,
    c_uint,
    c_void_p,
)
from enum import IntEnum

NOBODY = -1


class Space(IntEnum):
    GLOBAL = 0
    READ_ONLY = 1
    SHARED = 2


class Parameter(Structure):
    _fields_ = (
        ("kind", c_char),
        ("is_pointer", c_bool),
        ("is_const", c_bool),
        ("size", c_int),
    )


class Entry(Structure):
    _fields_ = (
        ("invoke", c_void_p),
        ("parameters", POINTER(Parameter)),
        ("parameter_count", c_int),
    )


class Region(Structure):
    _fields_ = (
        ("start", c_size_t),
        ("size", c_size_t),
        ("space", c_int),
    )


class Launch(Structure):
    _fields_ = (
        ("invoke", c_void_p),
        ("arguments", POINTER(c_void_p)),
        ("grid", c_uint * 3),
        ("block", c_uint * 3),
        ("block_order", c_void_p),
        ("thread_order", c_void_p),
        ("regions", POINTER(Region)),
        ("region_count", c_int),
        ("checked", c_bool),
    )


class Fault(Structure):
    _fields_ = (
        ("what", c_char_p),
        ("site", c_size_t),
        ("address", c_size_t),
        ("block", c_uint),
        ("thread", c_int),
        ("other_thread", c_int),
        ("other_is_in_another_block", c_bool),
        ("other_site", c_size_t),
    )
