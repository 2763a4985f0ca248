"""Reads commits as trees of files, through the `git` program. Nothing is checked out."""

from __future__ import annotations

import os
import re
import subprocess
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from functools import cached_property, lru_cache
from pathlib import Path

from gateway.breaking.trees import Revision, Tree, is_skipped
from gateway.errors import UsageError
from gateway.formats.source import FORMAT_BY_SUFFIX
from gateway.textfiles import decode_text
from gateway.wording import quoted

_TOP = "/repository"
_SUFFIXES = (
    *FORMAT_BY_SUFFIX,
    ".json",
    ".yaml",
    ".yml",
    ".jsonschema",
    ".schema",
    "[0-9][.-][0-9]",
    "[0-9][.-][0-9][0-9]",
)
_FOLLOWED = [f":(top,icase)*{suffix}" for suffix in _SUFFIXES]
# git's own subjects for a merge of the trunk into other work, as `git pull` makes.
_TRUNK_MERGED = r"Merge (?:remote-tracking )?branch '(?:origin/)?(?:{})'(?! into ')"


def run_git(folder: Path, *arguments: str, given: str = "") -> str:
    try:
        done = subprocess.run(["git", "-C", folder, *arguments], capture_output=True, input=given.encode())
    except FileNotFoundError:
        raise UsageError("a git baseline needs the `git` program; install it") from None
    if done.returncode:
        raise UsageError(f"git failed in {folder}: {done.stderr.decode(errors='replace').strip()}")
    return os.fsdecode(done.stdout)


class Repository:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.blob = lru_cache(maxsize=256)(self._blob)  # A file is asked for several times in a row.
        shallow, inside = self.run("rev-parse", "--is-shallow-repository", "--is-inside-work-tree").split()
        self.is_shallow = shallow == "true"
        self.work_tree = (
            Path(self.run("rev-parse", "--show-toplevel").rstrip("\n")) if inside == "true" else None
        )

    def run(self, *arguments: str, given: str = "") -> str:
        return run_git(self.folder, *arguments, given=given)

    def paths(self, *arguments: str) -> list[str]:
        """Returns the paths that a command lists in the work tree, from its top."""
        return run_git(self.work_tree, *arguments).split("\0")[:-1] if self.work_tree else []

    def commit(self, *spellings: str) -> str:
        """Returns the commit of the first spelling that names one."""
        for spelling in spellings:
            with suppress(UsageError):
                return self.run("rev-parse", "--verify", "--end-of-options", f"{spelling}^{{commit}}").strip()
        raise UsageError(
            f"the repository has no {quoted(spellings[-1])}; check the name, or fetch it "
            "(`git fetch origin`, or `fetch-depth: 0` for actions/checkout)"
        )

    def _blob(self, commit: str, path: str) -> bytes | None:
        requests, answers = self._reader.stdin, self._reader.stdout
        assert requests and answers
        if "\n" in path:
            return None
        requests.write(os.fsencode(f"{commit}:{path}\n"))
        requests.flush()
        header = answers.readline().split()
        if not header:
            raise UsageError(f"git could not read {quoted(path)} in commit {commit[:7]}; run `git fsck`")
        if not header[-1].isdigit():
            return None
        content = answers.read(int(header[-1]) + 1)[:-1]
        return content if header[-2] == b"blob" else None

    @cached_property
    def _reader(self) -> subprocess.Popen[bytes]:
        command = ["git", "-C", str(self.folder), "cat-file", "--batch", "--follow-symlinks"]
        return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)

    def close(self) -> None:
        if "_reader" in vars(self):
            self._reader.communicate()


class GitTree(Tree):
    def __init__(
        self,
        repository: Repository,
        commit: str,
        subdir: str,
        *,
        on_disk: bool = False,
        branch: str | None = None,
    ) -> None:
        """Opens one commit.

        `on_disk` says that the checked folder is `subdir` of the repository's own work tree.
        """
        super().__init__(f"commit {commit[:7]}", f"{_TOP}/{subdir}".removesuffix("/."), _TOP)
        self.repository = repository
        self.commit = commit
        self._subdir = subdir
        self._on_disk = on_disk
        self._branch = branch

    @property
    def committed_at(self) -> datetime:
        seconds = self.repository.run(
            "show", "--no-patch", "--no-show-signature", "--format=%ct", self.commit
        )
        return datetime.fromtimestamp(int(seconds), UTC)

    def read(self, name: str) -> str | None:
        inside = self._in_repository(name)
        content = None if inside.startswith("..") else self.repository.blob(self.commit, inside)
        return None if content is None else decode_text(content, self.path(name))

    def names(self, folder: str = ".") -> list[str]:
        inside = self._in_repository(folder)
        if inside.startswith(".."):
            return []
        listing = self.repository.run(
            "--literal-pathspecs", "ls-tree", "-rz", "--full-tree", "--name-only", self.commit, "--", inside
        )
        paths = (path.removeprefix(f"{inside}/") for path in listing.split("\0") if path not in ("", inside))
        return sorted(
            self.join(folder, path) for path in paths if not any(map(is_skipped, path.split("/")[:-1]))
        )

    def path(self, name: str) -> Path:
        return Path(f"{self.commit[:7]}:{self._in_repository(name)}")

    def ignored(self) -> tuple[str, ...]:
        listing = ("ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")
        paths = self.repository.paths(*listing) if self._on_disk else []
        return tuple(self.join(_TOP, path) + "/" for path in paths if path.endswith("/"))

    def deleted_since(self) -> list[str]:
        listing = ("diff", "-z", "--name-only", "--no-renames", "--diff-filter=D", self.commit, "--")
        paths = self.repository.paths(*listing, *_FOLLOWED) if self._on_disk else []
        return [self.join(_TOP, path) for path in paths]

    def history(self, since: str | None) -> Iterator[Revision]:
        """Yields the earlier commits, newest first, with files by their names then.

        Only the trunk: a branch's drafts were not released.
        """
        start = (
            since and self.repository.run("merge-base", self.repository.commit(since), self.commit).strip()
        )
        yield from self.revisions_since(start)
        if start:
            tree = GitTree(self.repository, start, self._subdir)
            yield Revision(tree, {name: name for name in tree.names(self.join(".", _TOP))})

    def revisions_since(self, start: str | None) -> Iterator[Revision]:
        parents = dict(self._trunk(f"{start}..{self.commit}" if start else self.commit))
        options = ["--stdin", "-r", "--root", "-M", "--name-status", "-z", "--format=%x01%H"]
        given = "".join(f"{commit} {parent}".rstrip() + "\n" for commit, parent in parents.items())
        log = self.repository.run("diff-tree", *options, "--", *_FOLLOWED, given=given)
        for entry in log.split("\x01")[1:]:
            commit, *words = entry.split("\0")
            yield self._revision(commit, parents[commit], filter(None, words))

    def _revision(self, commit: str, parent: str, words: Iterator[str]) -> Revision:
        """Describes what one commit changed. `words` are the statuses and paths of `git diff-tree`."""
        changed, created, deleted = {}, {}, []
        for status in (word.strip()[:1] for word in words):
            before = self.join(_TOP, next(words)) if status == "R" else None
            name = self.join(_TOP, next(words))
            changed[name] = name
            if status in ("A", "R"):
                created[name] = before
            if status in ("D", "R"):
                deleted.append(before or name)
        tree, earlier = (GitTree(self.repository, each, self._subdir) for each in (commit, parent))
        return Revision(tree, changed, earlier if parent else None, created, tuple(deleted))

    def _trunk(self, commits: str) -> Iterator[tuple[str, str]]:
        """Yields each commit, with the parent that was the trunk before it."""
        trunk = re.escape(self._branch.removeprefix("origin/")) if self._branch else "main|master"
        trunk_merged = re.compile(_TRUNK_MERGED.format(trunk))
        parents = {}
        listing = self.repository.run("log", "-z", "--no-show-signature", "--format=%H %P%n%s", commits, "--")
        for entry in listing.split("\0")[:-1]:
            ids, _, subject = entry.partition("\n")
            commit, *own = ids.split()
            parents[commit] = own[-1 if trunk_merged.match(subject) else 0] if own else ""
        commit = self.commit
        while commit in parents:
            yield commit, parents[commit]
            commit = parents[commit]

    def _in_repository(self, name: str) -> str:
        return self.relative(name, _TOP)
