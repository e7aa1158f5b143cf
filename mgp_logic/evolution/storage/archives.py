"""JSON data and named arrays in one checksummed file, with no pickles."""

import io
import json
import zipfile
from collections import defaultdict
from typing import Any

import numpy as np

from mgp_logic.errors import InputError
from mgp_logic.files import AnyPath, write_whole
from mgp_logic.problems.problem import Arrays


def write_archive(path: AnyPath, data: dict[str, Any], groups: dict[str, Arrays]) -> None:
    """Record arrays are stored field by field, so that the file does not depend on their layout in memory."""
    index = []
    arrays = []
    for group, named in groups.items():
        for name, array in named.items():
            for field in array.dtype.names or [None]:
                index.append((group, name, field))
                arrays.append(array if field is None else array[field])
    content = io.BytesIO()
    header = np.frombuffer(json.dumps(data | {"arrays": index}).encode(), np.uint8)
    np.savez(content, *arrays, header=header, allow_pickle=False)
    write_whole(path, content.getvalue())


def read_archive(path: AnyPath, version: int) -> tuple[dict[str, Any], dict[str, Arrays]]:
    fields: dict[tuple[str, str], dict[str | None, Any]] = defaultdict(dict)
    try:
        with open(path, "rb") as file, np.lib.npyio.NpzFile(file, allow_pickle=False) as archive:
            data: dict[str, Any] = json.loads(archive["header"].tobytes())
            if data["version"] not in range(1, version + 1):
                raise InputError(f"its version is {data['version']}, not {version}; upgrade mgp-logic", path)
            for number, (group, name, field) in enumerate(data.pop("arrays")):
                fields[group, name][field] = archive[f"arr_{number}"]
    except InputError:
        raise
    except (OSError, EOFError, KeyError, ValueError, RuntimeError, zipfile.BadZipFile) as error:
        raise InputError(f"it is damaged ({error}); restore it from a copy", path) from None
    groups: dict[str, Arrays] = defaultdict(dict)
    for (group, name), columns in fields.items():
        if None in columns:
            groups[group][name] = columns[None]
        else:
            groups[group][name] = _records(columns)
    return data, groups


def _records(columns: dict[Any, Any]) -> Any:
    layout = np.dtype(
        [(field, column.dtype, column.shape[1:]) for field, column in columns.items()], align=True
    )
    records = np.zeros(len(next(iter(columns.values()))), layout)
    for field, column in columns.items():
        records[field] = column
    return records
