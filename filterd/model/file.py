"""The model file: a JSON description and plain arrays, laid out to be memory-mapped. Nothing in it is ever run.

magic | format version | CRC-32 of all that follows | length of the JSON | JSON | arrays, each aligned
"""

import json
import mmap
import struct
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Arrays = Mapping[str, NDArray[Any]]

FORMAT_VERSION = 1
_MAGIC = b"filterd model\n"
_PREAMBLE = struct.Struct(f"<{len(_MAGIC)}sHI")
_LENGTH = struct.Struct("<I")
_START = _PREAMBLE.size + _LENGTH.size
_ALIGNMENT = 64


class ModelError(Exception):
    """A model cannot be used. The text is one line that names the cause and the remedy."""


class StaleModel(ModelError):
    """The model is whole, but another release made it: it has to be rebuilt from the kept samples."""


def pack(description: Mapping[str, Any], arrays: Arrays) -> bytes:
    layout, body = {}, bytearray()
    for name, array in arrays.items():
        layout[name] = (array.dtype.str, array.shape, len(body))
        body += array.tobytes() + bytes(-array.nbytes % _ALIGNMENT)
    text = json.dumps({"description": description, "arrays": layout}).encode()
    text += b" " * (-(_START + len(text)) % _ALIGNMENT)
    content = _LENGTH.pack(len(text)) + text + body
    return _PREAMBLE.pack(_MAGIC, FORMAT_VERSION, zlib.crc32(content)) + content


def unpack(data: bytes | mmap.mmap, name: object) -> tuple[dict[str, Any], Arrays]:
    remedy = "run `filterd retrain --force` or `filterd model rollback`"
    if len(data) < _START or data[: len(_MAGIC)] != _MAGIC:
        raise ModelError(f"{name} is not a filterd model; {remedy}")
    _, version, checksum = _PREAMBLE.unpack_from(data)
    if version != FORMAT_VERSION:
        raise StaleModel(f"{name} has format {version} and this release reads {FORMAT_VERSION}; run `filterd retrain`")
    if zlib.crc32(memoryview(data)[_PREAMBLE.size :]) != checksum:
        raise ModelError(f"{name} is damaged; {remedy}")
    end = _START + _LENGTH.unpack_from(data, _PREAMBLE.size)[0]
    head = json.loads(data[_START:end])
    arrays = {key: np.ndarray(shape, kind, data, end + start) for key, (kind, shape, start) in head["arrays"].items()}
    return head["description"], arrays


def mapped(path: Path) -> bytes | mmap.mmap:
    """The file's bytes, shared by every process that maps it."""
    try:
        with path.open("rb") as file:
            return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    except ValueError:  # an empty file cannot be mapped
        return b""
    except OSError as error:
        raise ModelError(
            f"cannot read the model {path}: {error.strerror}; check the path and its permissions"
        ) from None
