"""All-or-nothing output: write beside the target, flush to disk, then rename."""

import errno
import hashlib
import os
import secrets
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path

import smart_open

if sys.platform == "win32":
    import msvcrt
else:
    import fcntl

PathOrUrl = str | os.PathLike[str]

_PREFIX = ".gensim-torch-sgns-staging-"


@contextmanager
def replacing(path: PathOrUrl) -> Iterator[Path]:
    """Yield a temporary local path of the same name. If the block succeeds, that file becomes `path`."""
    with folder_for(path) as folder:
        staged = folder / Path(path).name
        yield staged
        if target := local_file(path):
            seal(staged, like=target)
            put(staged, target)
        else:
            _upload(staged, path)


def check_writable(path: PathOrUrl) -> None:
    """Raise now if `path` cannot be written. A URL's store is not contacted."""
    with folder_for(path):
        pass


def local_file(path: PathOrUrl) -> Path | None:
    """The file that smart_open means by `path`, or None where nothing can be renamed: a URL, device, pipe."""
    name = os.fspath(path).removeprefix("file://")
    if "://" in name:
        return None
    file = Path(os.path.expanduser(name))
    return None if file.exists() and not (file.is_file() or file.is_dir()) else file


@contextmanager
def folder_for(path: PathOrUrl) -> Iterator[Path]:
    """Yield an empty, temporary folder on the disk of `path`, once those of killed writers are gone."""
    _refuse_unwritable(path)
    target = local_file(path)
    parent = target.resolve().parent if target else Path(tempfile.gettempdir())
    for leftover in parent.glob(_PREFIX + "[0-9a-f]" * 16):
        if not leftover.is_symlink():
            with suppress(OSError), _holding(leftover, wait=False):
                pass
    with _holding(parent / (_PREFIX + secrets.token_hex(8))) as held:
        (held / "files").mkdir()
        yield held / "files"


def turn_at(target: Path) -> AbstractContextManager[Path]:
    """Keep other writers that ask for a turn at `target` waiting, so that several renames act as one."""
    return _holding(_hidden_twin(target))


def note_on(target: Path) -> Path:
    """Where a writer can leave word for the next one that has a turn at `target`."""
    return _hidden_twin(target).with_suffix(".json")


def seal(staged: Path, like: Path) -> None:
    """Flush `staged` to disk, and give it the owner and permissions of `like` if that exists."""
    with staged.open("rb+") as file:
        os.fsync(file.fileno())
    if like.exists():
        if sys.platform != "win32":
            with suppress(OSError):  # anyone may pick one of their groups, but only root an owner
                os.chown(staged, -1, like.stat().st_gid)
                os.chown(staged, like.stat().st_uid, -1)
        with suppress(OSError):  # some file systems have no permissions
            shutil.copymode(like, staged)


def put(staged: Path, target: Path) -> None:
    """Move a sealed file to `target`, or to where `target` links, in one durable step."""
    real = target.resolve()
    if staged.stat().st_dev != real.parent.stat().st_dev and target.is_symlink():
        with replacing(real) as nearby:
            shutil.copyfile(staged, nearby)
        return
    staged.replace(real)
    with suppress(OSError):  # Windows and some network disks cannot flush a folder
        descriptor = os.open(real.parent, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def _upload(staged: Path, path: PathOrUrl) -> None:
    """Object stores publish an upload only once it is complete."""
    try:
        with staged.open("rb") as source, smart_open.open(path, "wb", compression="disable") as sink:
            shutil.copyfileobj(source, sink)
    except BrokenPipeError as error:
        if "://" not in os.fspath(path):
            raise
        raise ConnectionError(f"the upload to {path} broke off") from error  # not a reader that had enough


def _hidden_twin(target: Path) -> Path:
    real = target.resolve()
    return real.with_name(_PREFIX + hashlib.sha256(os.fsencode(real.name)).hexdigest()[:16])


def _refuse_unwritable(path: PathOrUrl) -> None:
    name = os.fspath(path)
    target = local_file(name)
    if target is None:
        # This also raises for an unknown scheme, and for one whose package is missing.
        if smart_open.parse_uri(name).scheme in ("http", "https"):
            raise OSError(errno.EROFS, "Cannot write over HTTP", name)
        return
    folder = target.resolve().parent
    if target.is_dir() or name.endswith(("/", os.sep)):
        raise IsADirectoryError(errno.EISDIR, "Cannot write a file where a folder is named", name)
    if not folder.is_dir():
        raise FileNotFoundError(errno.ENOENT, f"There is no folder {folder} to write in", name)
    if not os.access(folder, os.W_OK):
        raise PermissionError(errno.EACCES, f"The folder {folder} is not writable", name)
    if target.exists() and not os.access(target, os.W_OK):
        raise PermissionError(errno.EACCES, "The file is read-only", name)


@contextmanager
def _holding(folder: Path, *, wait: bool = True) -> Iterator[Path]:
    """Make or take over `folder`, lock it, and remove it afterwards. The system unlocks it on a kill."""
    lock_path = folder / "lock"
    while True:
        # On Windows a private folder's access list would follow its files out.
        with suppress(FileExistsError):
            folder.mkdir(0o777 if sys.platform == "win32" else 0o700)
        try:
            lock = lock_path.open("ab")
        except FileNotFoundError:
            continue
        with lock:
            _lock(lock.fileno(), wait)
            if not _is_at(lock.fileno(), lock_path):
                continue  # its last holder removed it meanwhile
            try:
                yield folder
            finally:
                shutil.rmtree(folder, ignore_errors=True)
                lock.close()
                # Windows and NFS keep a file for as long as it is open.
                with suppress(OSError):
                    if sys.platform == "win32":
                        lock_path.unlink()
                    folder.rmdir()
            return


def _lock(descriptor: int, wait: bool) -> None:
    try:
        if sys.platform == "win32":
            msvcrt.locking(descriptor, msvcrt.LK_LOCK if wait else msvcrt.LK_NBLCK, 1)
        else:
            fcntl.flock(descriptor, fcntl.LOCK_EX if wait else fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError:
        # On a disk without locks a writer goes ahead, but nobody's folder is taken for a leftover.
        if not wait:
            raise


def _is_at(descriptor: int, path: Path) -> bool:
    try:
        return os.path.samestat(os.fstat(descriptor), path.stat())
    except FileNotFoundError:
        return False
