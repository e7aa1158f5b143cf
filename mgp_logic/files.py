"""Reading users' files within a limit, and writing files whole or not at all."""

import os
import uuid
from collections.abc import Iterator
from pathlib import Path

from mgp_logic.errors import InputError

AnyPath = str | os.PathLike[str]
SHIPPED = Path(__file__).parent / "grammars"
MAX_LINES = 300_000
MAX_LINE_LENGTH = 1_000_000


def read_text(path: AnyPath, max_megabytes: float) -> str:
    """The file's UTF-8 text, without a byte-order mark and with `\\n` for every line end."""
    limit = int(max_megabytes * 1_000_000)
    try:
        with open(path, encoding="utf-8-sig") as file:
            text = file.read(limit + 1)
    except OSError as error:
        raise InputError(f"cannot read it ({error.strerror}); check the path", path) from None
    except UnicodeDecodeError:
        raise InputError("it is not UTF-8 text; save it with the UTF-8 encoding", path) from None
    if len(text) > limit:
        raise InputError(f"it is larger than the limit of {max_megabytes:g} MB", path)
    return text


def read_lines(path: AnyPath, max_megabytes: float) -> Iterator[tuple[int, str]]:
    """The lines that are not empty, with their numbers."""
    text = read_text(path, max_megabytes)
    if text.count("\n") > MAX_LINES:
        raise InputError(f"it has more lines than the limit of {MAX_LINES:,}", path)
    for number, line in enumerate(text.split("\n"), 1):
        if len(line) > MAX_LINE_LENGTH:
            raise InputError(f"it is longer than the limit of {MAX_LINE_LENGTH:,} characters", path, number)
        if line:
            yield number, line


def write_whole(path: AnyPath, content: str | bytes) -> None:
    """Replace the file in one step, so that a kill or a full disk leaves the old one intact."""
    target = Path(path)
    draft = target.with_name(f".{target.name}.{uuid.uuid4().hex}.part")
    try:
        with open(draft, "wb") as file:
            file.write(content.encode() if isinstance(content, str) else content)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    except OSError as error:
        raise InputError(
            f"cannot write it ({error.strerror}); check the folder and its space", path
        ) from None
    finally:
        if draft.exists():
            draft.unlink()
