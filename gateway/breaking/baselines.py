"""Opens what a change is compared with, and the versions before that."""

from __future__ import annotations

import posixpath
import re
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from pathlib import Path

from gateway.breaking.git import GitTree, Repository, run_git
from gateway.breaking.trees import FolderTree, MemoryTree, Revision, Tree
from gateway.errors import UsageError
from gateway.wording import did_you_mean, quoted

_DESCRIPTOR_SUFFIXES = (".binpb", ".bin", ".pb", ".desc", ".protoset", ".fds", ".dsc")
_GIT_OPTIONS = ("branch", "tag", "ref", "subdir", "depth", "format", "recurse_submodules")
_REMOTE = re.compile(r"\w+://|[\w.-]+@[\w.-]+:")
_SHALLOW = (
    "THIS CLONE IS SHALLOW, so a number or name that was retired before it starts can be reused unseen. "
    "Run `git fetch --unshallow`, or set `fetch-depth: 0` for actions/checkout or `GIT_DEPTH: 0` in GitLab."
)
_NO_MERGE_BASE = (
    "this clone does not reach the commit where its branch left {branch}, so what {branch} has gained since "
    "may be reported as deleted here. Run `git fetch --unshallow origin`."
)


@dataclass(frozen=True)
class Baseline:
    tree: Tree
    """Its root stands for the checked folder, or for the checked file's folder."""
    file: str | None = None
    """Where it is a single file, that file's name."""
    descriptor_set: tuple[Path, bytes] | None = None
    """Protobuf schemas that are already compiled, in place of the tree's."""
    walk: Callable[[], Iterable[Revision]] = tuple
    warnings: tuple[str, ...] = ()
    ahead: Sequence[Revision] = ()
    """Where the tree is a merge base, the target branch's commits since then, newest first."""
    left_out: Callable[[str], bool] = lambda _: False
    """Tells whether a file is not to be read on either side."""
    target: GitTree | None = None
    """The commit that was asked for. The tree is another where it is their merge base."""

    @cached_property
    def git_ignored(self) -> tuple[str, ...]:
        return self.tree.ignored()

    def leaves_out(self, name: str) -> bool:
        return name.startswith(self.git_ignored) or self.left_out(name)

    @cached_property
    def history(self) -> list[Revision]:
        """Returns the earlier versions, newest first. It can repeat the baseline's own versions."""
        return list(self.walk())

    @property
    def committed_at(self) -> datetime | None:
        return self.target.committed_at if self.target else None


@contextmanager
def open_baseline(spelling: str, path: Path, history_since: str | None = None) -> Iterator[Baseline]:
    """Opens the file, folder, descriptor set or git reference that `path` is compared with."""
    if not spelling:  # An unset variable in CI. As a path it is the current folder, which always passes.
        raise UsageError("--against is empty; give a file, a folder, .git#branch=main or registry:URL")
    location, _, fragment = spelling.partition("#")
    is_git = location.rstrip("/").endswith(".git") or bool(fragment and not Path(spelling).exists())
    with ExitStack() as stack:
        if is_git:
            options = _git_options(fragment)
            if location == ".git" and "subdir" not in options:
                location = _repository_of(path)
            repository = _open_repository(location, stack)
            stack.callback(repository.close)
            yield _in_git(repository, options, path, history_since)
        elif history_since:
            raise UsageError("--history-since needs a git or registry baseline, such as .git#branch=main")
        else:
            yield _on_disk(Path(spelling), path)


def _repository_of(path: Path) -> str:
    """Returns the folder in which git is run.

    A plain `.git` means the repository that holds the checked files, wherever the command is run.
    """
    location = path.resolve()
    return str(next((each for each in (location, *location.parents) if (each / ".git").exists()), "."))


def _on_disk(old: Path, new: Path) -> Baseline:
    if old.is_dir():
        return Baseline(FolderTree(old))
    if not old.is_file():
        raise UsageError(
            f"--against: there is no file or folder {quoted(str(old), 200)}; "
            "write a branch as .git#branch=main, and a registry as registry:URL"
        )
    if old.suffix.lower() in _DESCRIPTOR_SUFFIXES:
        try:
            return Baseline(MemoryTree("the baseline", {}), descriptor_set=(old, old.read_bytes()))
        except OSError as error:
            raise UsageError(f"cannot read {old}: {error.strerror}") from None
    return Baseline(FolderTree(old.parent), file=old.name)


def _git_options(fragment: str) -> dict[str, str]:
    options = {}
    for option in filter(None, fragment.split(",")):
        key, _, value = option.partition("=")
        if key not in _GIT_OPTIONS or not value:
            hint = (value and did_you_mean(key, _GIT_OPTIONS)) or "; write branch=, tag=, ref= or subdir="
            raise UsageError(f"--against: {quoted(option)} is not a git option{hint}")
        options[key] = value
    if "tag" in options and options.keys() & {"branch", "ref"}:
        raise UsageError("--against: give tag= alone, without branch= or ref=")
    return options


def _open_repository(location: str, stack: ExitStack) -> Repository:
    if _REMOTE.match(location):
        clone = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="gateway-git-")))
        run_git(clone, "clone", "--bare", "--quiet", "--", location, ".")
        return Repository(clone)
    folder = Path(location)
    return Repository(folder.parent if folder.name == ".git" else folder)


def _in_git(repository: Repository, options: dict[str, str], path: Path, since: str | None) -> Baseline:
    if options in ({}, {"ref": "HEAD"}) and not repository.run("rev-list", "--all", "-1"):
        return Baseline(MemoryTree("the empty repository", {}))  # A hook runs before the first commit too.
    commit = _commit(repository, options)
    subdir = _subdir(repository, options.get("subdir"), path)
    on_disk = bool(repository.work_tree and (repository.work_tree / subdir).resolve() == _folder_of(path))
    target = GitTree(repository, commit, subdir, on_disk=on_disk, branch=options.get("branch"))
    if "subdir" in options and not GitTree(repository, commit, posixpath.normpath(options["subdir"])).names():
        raise UsageError(
            f"--against: {target.label} has no folder {quoted(options['subdir'])}; check subdir="
        )
    if since:
        repository.commit(since)
    warnings = [_SHALLOW] if repository.is_shallow and not since else []
    base = _merge_base(repository, commit, path) if (branch := _branch(repository, options)) else commit
    if base is None and repository.is_shallow:
        warnings.append(_NO_MERGE_BASE.format(branch=branch.removeprefix("origin/")))
    tree, ahead = target, []
    if base and base != commit:
        tree = GitTree(repository, base, subdir, on_disk=on_disk, branch=options.get("branch"))
        ahead = list(target.revisions_since(base))
    return Baseline(
        tree, walk=lambda: tree.history(since), warnings=tuple(warnings), ahead=ahead, target=target
    )


def _branch(repository: Repository, options: dict[str, str]) -> str:
    """Returns the branch that the options name. A tag or a commit is meant exactly, and gives none."""
    if "tag" in options or "ref" not in options:
        return options.get("branch", "")
    ref = options["ref"]
    names = repository.run(
        "for-each-ref", "--format=%(refname) %(refname:short)", "refs/heads", "refs/remotes"
    )
    return ref if ref in names.split() else ""


def _merge_base(repository: Repository, commit: str, path: Path) -> str | None:
    """Returns the last commit that the checked files' own branch shares with `commit`."""
    own = Path(_repository_of(path))
    with suppress(UsageError):
        if not (own / ".git").exists() or not _folder_of(path).is_relative_to(own.resolve()):
            return commit
        if repository.work_tree and repository.work_tree.resolve() == own.resolve():
            # While a merge is being committed, the files already hold what it brings.
            heads = ("HEAD", repository.commit("MERGE_HEAD", "HEAD"))
            return repository.run("merge-base", commit, *heads).strip()
        ours = set(run_git(own, "rev-list", "HEAD", "--").split())
        return next(
            filter(ours.__contains__, repository.run("rev-list", "--topo-order", commit).split()), None
        )
    return None


def _commit(repository: Repository, options: dict[str, str]) -> str:
    if "tag" in options:
        return repository.commit(f"refs/tags/{options['tag']}")
    ref = options.get("ref", "HEAD")
    if (branch := options.get("branch")) and ref.startswith("HEAD"):
        # A CI checkout often has the branch only as the remote's.
        tip = repository.commit(f"refs/heads/{branch}", f"refs/remotes/origin/{branch}", branch)
        ref = tip + ref.removeprefix("HEAD")
    return repository.commit(ref)


def _folder_of(path: Path) -> Path:
    return (path if path.is_dir() else path.parent).resolve()


def _subdir(repository: Repository, given: str | None, path: Path) -> str:
    """Returns the folder of the commit that stands for the checked one: by default, the same folder."""
    folder = _folder_of(path)
    top = repository.work_tree and repository.work_tree.resolve()
    if top and folder.is_relative_to(top / (given or "")):
        return folder.relative_to(top).as_posix()
    return posixpath.normpath(given or ".")
