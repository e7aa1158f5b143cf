"""The one place that reads users' files, and decides what may be written or removed.

- A file is written whole or not at all, and through any link to it.
- A file that was read as an input is never written over by a command or an export, under any path to it.
- An export or a report replaces only an empty file, or an export or a report of ours that nobody edited.
- Only drafts that this module made, and files of a folder that holds our own work, are ever removed.
"""

import contextlib
import enum
import hashlib
import os
import re
import stat
import uuid
from collections.abc import Iterator, Sequence
from pathlib import Path

import platformdirs

from mgp_logic.errors import InputError

AnyPath = str | os.PathLike[str]
_PACKAGE = Path(__file__).parent
# A wheel has the grammars inside the package, and a checkout beside it.
if (_PACKAGE / "grammars").is_dir():
    SHIPPED = _PACKAGE / "grammars"
else:
    SHIPPED = _PACKAGE.parent / "grammars"
MAX_LINES = 300_000
MAX_LINE_LENGTH = 1_000_000
_LOCK = ".mgp-lock"
_REPORT = b'<meta name="generator" content="mgp-logic '
_SEAL = re.compile(rb'<meta name="digest" content="[0-9a-f]{64}">')
_DRAFT = re.compile(r"\.mgp-[0-9a-f]{32}\.part")


class _Role(enum.Enum):
    INPUT = enum.auto()
    # The command will write over it, so it must not become an input.
    RESERVED = enum.auto()
    # This process wrote it, and may do so again, as when a notebook's cell is run twice.
    WRITTEN = enum.auto()


_Identity = tuple[int, int, int] | None
_roles: dict[_Identity, _Role] = {}
_in_command = False


def _identity(path: AnyPath) -> _Identity:
    """The same for every path to a file. The time tells it from a later file that reuses its number."""
    try:
        status = os.stat(path)
    except (OSError, ValueError):
        return None
    return status.st_dev, status.st_ino, status.st_mtime_ns


def cache_file(name: str) -> Path:
    return Path(os.environ.get("MGP_CACHE_DIR") or platformdirs.user_cache_dir("mgp-logic"), name)


def _clash(path: AnyPath) -> InputError:
    return InputError("it is an input, and would be written over; give the output another name", path)


@contextlib.contextmanager
def command_scope() -> Iterator[None]:
    """Within it no write replaces an input. Outside it a program may load a file, and save it again."""
    global _in_command
    _roles.clear()
    _in_command = True
    try:
        yield
    finally:
        _in_command = False
        _roles.clear()


def note_input(path: AnyPath) -> None:
    """Protect a file that is read by other means than `read_text`."""
    identity = _identity(path)
    if identity and _roles.setdefault(identity, _Role.INPUT) is _Role.RESERVED:
        raise _clash(path)


def read_text(
    path: AnyPath, max_megabytes: float, *, is_input: bool = True, keeps_line_ends: bool = False
) -> str:
    """The file's UTF-8 text, without a byte-order mark and with `\\n` for every line end.

    `is_input` is false for our own saved state, which is read in order to be written again. `keeps_line_ends` is for
    a file that is written back.
    """
    if is_input:
        note_input(path)
    limit = int(max_megabytes * 1_000_000)
    try:
        with open(path, encoding="utf-8-sig", newline="" if keeps_line_ends else None) as file:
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


def _refuse_input(path: AnyPath) -> None:
    if _roles.get(_identity(path)) is _Role.INPUT:
        raise _clash(path)


@contextlib.contextmanager
def _changing(path: AnyPath) -> Iterator[None]:
    if _in_command:
        _refuse_input(path)
    try:
        yield
    except OSError as error:
        fix = "name a file in a folder that exists and has room"
        raise InputError(f"cannot write it ({error.strerror}); {fix}", path) from None


@contextlib.contextmanager
def _drafting(path: AnyPath) -> Iterator[tuple[Path, Path]]:
    """Yield an empty draft, and the file that it is to replace, whose permissions it has."""
    with _changing(path):
        target = Path(os.path.realpath(path))
        try:
            mode = target.stat().st_mode
        except FileNotFoundError:
            mode = None
        if mode is not None and not (stat.S_ISREG(mode) and os.access(target, os.W_OK)):
            raise InputError("it is a folder, a device or a read-only file; name another file", path)
        draft = target.with_name(f".mgp-{uuid.uuid4().hex}.part")
        draft.touch(exist_ok=False)
        try:
            if mode is not None:
                # Some file systems have no permissions.
                with contextlib.suppress(OSError):
                    draft.chmod(stat.S_IMODE(mode))
            yield draft, target
        finally:
            draft.unlink(missing_ok=True)


def check_output(path: AnyPath) -> None:
    """Refuse, before the work, a file that could not be written after it, or that is an input.

    In a command, a file that is read later is refused then, so the order of the two does not matter.
    """
    _refuse_input(path)
    with _drafting(path):
        if _in_command and (identity := _identity(path)):
            _roles.setdefault(identity, _Role.RESERVED)


def write_whole(path: AnyPath, content: str | bytes) -> None:
    """Replace the file in one step, so that a kill or a full disk leaves the old one intact."""
    with _drafting(path) as (draft, target):
        with open(draft, "wb") as file:
            file.write(content.encode(errors="backslashreplace") if isinstance(content, str) else content)
            file.flush()
            os.fsync(file.fileno())
        _roles.pop(_identity(target), None)
        draft.replace(target)
        _roles[_identity(target)] = _Role.WRITTEN


def _receipt(digest: str) -> Path:
    """An empty file that says we exported this content. CSV has no comment in which to say so."""
    return cache_file("exports") / digest


def _sealed(page: bytes) -> bytes:
    """A report holds its own digest, so that it is known as unedited on any machine."""
    digest = hashlib.sha256(page).hexdigest().encode()
    return page.replace(_REPORT, b'<meta name="digest" content="%b">%b' % (digest, _REPORT), 1)


def is_ours(path: AnyPath) -> bool:
    """Whether the file is empty, or an export or a report as we wrote it."""
    with open(path, "rb") as file:
        start = file.read(1000)
        if not start:
            return True
        if _REPORT in start:
            # Git may have changed the line ends. Reports of earlier releases have no digest.
            page = (start + file.read()).replace(b"\r\n", b"\n")
            return b'name="digest"' not in start or page == _sealed(_SEAL.sub(b"", page, 1))
        file.seek(0)
        return os.path.exists(_receipt(hashlib.file_digest(file, "sha256").hexdigest()))


def check_replaceable(path: AnyPath) -> None:
    """Refuse a file that would be lost, since we cannot tell that it is an export of ours."""
    with _changing(path):
        if os.path.isfile(path) and not is_ours(path):
            raise InputError(
                "it is an input or another file of yours, and would be written over; "
                "give the output another name, or move the file away",
                path,
            )


def write_export(path: AnyPath, text: str) -> None:
    """Write a file whose name the user gave. Our own state goes through `write_whole`."""
    check_replaceable(path)
    content = text.encode(errors="backslashreplace")
    if _REPORT in content[:1000]:
        write_whole(path, _sealed(content.replace(b"\r\n", b"\n")))
        return
    write_whole(path, content)
    # Without the receipt the export still stands. It only cannot be replaced later.
    with contextlib.suppress(OSError):
        receipt = _receipt(hashlib.sha256(content).hexdigest())
        receipt.parent.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
        receipt.parent.mkdir(exist_ok=True)
        receipt.touch()


def append(path: AnyPath, content: bytes) -> None:
    """Add to one of the files that `holding` was told of."""
    with _changing(path), open(path, "ab") as file:
        file.write(content)


def remove(path: AnyPath) -> None:
    """Remove one of the files that `holding` was told of, if it is there."""
    with _changing(path):
        Path(path).unlink(missing_ok=True)


@contextlib.contextmanager
def holding(folder: AnyPath, names: Sequence[str] = ()) -> Iterator[Path]:
    """Make the folder if need be, and keep other processes out of it. A killed one's hold ends with it.

    Args:
        folder: Where a run, a study or a training keeps its files.
        names: The files that it writes there. The first marks the folder as holding such work.

    Raises:
        InputError: If the folder is in use or cannot be written, or if one of the files is an input, or is
            there without the first and so belongs to someone else.
    """
    import filelock

    path = Path(folder)
    taken = [name for name in names if os.path.lexists(path / name)]
    for name in taken:
        if names[0] not in taken:
            raise InputError(f"it already holds a {name}, which would be lost; choose another folder", folder)
        _refuse_input(path / name)
    with contextlib.ExitStack() as held:
        try:
            path.mkdir(parents=True, exist_ok=True)
            held.enter_context(filelock.FileLock(path / _LOCK, timeout=0))
            for name in filter(_DRAFT.fullmatch, os.listdir(path)):
                (path / name).unlink(missing_ok=True)
        except filelock.Timeout:
            raise InputError(
                "another process is using this folder; wait for it, or choose another", folder
            ) from None
        except OSError as error:
            raise InputError(
                f"cannot write there ({error.strerror}); choose another folder", folder
            ) from None
        yield path
