"""Writes and checks CODEOWNERS lines that give a contract's notices to its consumers, and nothing else."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from gateway.breaking.contract.notices import notices_name
from gateway.contract.model import Contract
from gateway.errors import ContractError, Place, UsageError
from gateway.findings import Finding
from gateway.textfiles import read_text
from gateway.violations import Severity
from gateway.wording import printable, quoted

_LOCATIONS = (".github/CODEOWNERS", "CODEOWNERS", "docs/CODEOWNERS", ".gitlab/CODEOWNERS")
_OWNER = re.compile(r"@@?[\w.-]+(?:/[\w.-]+)*|[\w.+-]+@[\w.-]+")
_WORD = re.compile(r"(?:\\.|[^\s\\])+")
_SECTION = re.compile(r"(\^?)\[([^\]]+)\](?:\[[0-9]+\])?(?:\s+(.*))?")
_GLOB = re.compile(r"\\.|\*\*/|\*\*|.")
_WILDCARDS = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]"}


@dataclass(frozen=True, slots=True)
class _Entry:
    pattern: str
    owners: tuple[str, ...]
    section: str
    """GitLab's. Each has a last match of its own."""
    place: Place

    def matches(self, path: str) -> bool:
        stem = self.pattern.strip("/")
        start = "" if "/" in self.pattern.rstrip("/") else "(?:.*/)?"
        body = "".join(_WILDCARDS.get(part) or re.escape(part[-1]) for part in _GLOB.findall(stem))
        # A folder gives all that is in it, except that `docs/*` stops at its own files.
        end = "/.*" if self.pattern.endswith("/") else "" if self.pattern.endswith("/*") else "(?:/.*)?"
        return re.fullmatch(start + body + end, path) is not None


def repository_root(path: Path, codeowners: Path | None = None) -> Path:
    """Returns the top of the git repository.

    Outside one, that is the folder that the CODEOWNERS file governs, else the working one.
    """
    location = path.resolve()
    if top := next((each for each in (location, *location.parents) if (each / ".git").exists()), None):
        return top
    if codeowners:
        folder = codeowners.resolve().parent
        return folder.parent if f"{folder.name}/CODEOWNERS" in _LOCATIONS else folder
    here = Path.cwd().resolve()
    return here if location.is_relative_to(here) else location if location.is_dir() else location.parent


def find_codeowners(root: Path) -> Path:
    if found := next((root / each for each in _LOCATIONS if (root / each).is_file()), None):
        return found
    raise UsageError(f"{root} has none of {', '.join(_LOCATIONS)}; `gateway owners` prints the lines for one")


def owner_line(contract: Contract, root: Path) -> str | None:
    """Returns a contract's CODEOWNERS line.

    None where no consumer has a `codeowner`: a line without owners would take the file from everyone.
    """
    owners = dict.fromkeys(owner for _, owner in _owners(contract))
    pattern = re.sub(r"[\s\\*?#\[\]]", r"\\\g<0>", printable(notices_name(_within(contract.path, root))))
    return f"/{pattern} {' '.join(owners)}" if owners else None


def without_codeowner(contract: Contract) -> Iterator[Finding]:
    for consumer in contract.consumers:
        if not consumer.codeowner:
            message = f"{consumer.team} has no codeowner, so a notice does not ask for its review"
            yield Finding("OWNER_UNKNOWN", message, consumer.place, Severity.WARNING)


def check_codeowners(file: Path, contracts: Sequence[Contract], root: Path) -> Iterator[Finding]:
    entries = list(_entries(file))
    for contract in contracts:
        yield from without_codeowner(contract)
        name = _within(contract.path, root)
        notices, wanted = notices_name(name), _owners(contract)
        winners = _last_matches(entries, notices)
        given = {owner.casefold() for entry in winners for owner in entry.owners}
        if missing := [(team, owner) for team, owner in wanted if owner.casefold() not in given]:
            cause = (
                f"the last line that matches is {quoted(winners[-1].pattern)}"
                if winners
                else "no line matches"
            )
            yield Finding(
                "OWNER_MISSING",
                f"{notices} is not owned by {', '.join(owner for _, owner in missing)}: {cause}",
                winners[-1].place if winners else Place(file),
                fix=f"end the file with:\n{owner_line(contract, root)}",
                affected=tuple(dict.fromkeys(team for team, _ in missing)),
            )
        consumers = {owner.casefold() for team, owner in wanted if team != contract.owner}
        for entry in _last_matches(entries, name):
            if waiting := [owner for owner in entry.owners if owner.casefold() in consumers]:
                message = (
                    f"{name} is owned by {', '.join(waiting)}, so even an addition asks for their review"
                )
                yield Finding("OWNER_OF_CONTRACT", message, entry.place, Severity.WARNING)


def _owners(contract: Contract) -> list[tuple[str, str]]:
    """Returns each code owner with its team."""
    owners = []
    for consumer in contract.consumers:
        for owner in (consumer.codeowner or "").replace(",", " ").split():
            if not _OWNER.fullmatch(owner):
                message = f"the codeowner {quoted(owner)} must be @user, @org/team or an email address"
                raise ContractError(message, consumer.place)
            owners.append((consumer.team, owner))
    return owners


def _within(path: Path, root: Path) -> str:
    location = path.parent.resolve() / path.name
    if not location.is_relative_to(root):
        raise UsageError(
            f"{path} is not in the repository at {root}; run the command once for each repository"
        )
    return location.relative_to(root).as_posix()


def _entries(file: Path) -> Iterator[_Entry]:
    section = ""
    defaults: tuple[str, ...] = ()
    for number, line in enumerate(read_text(file).split("\n"), 1):
        line = re.sub(r"(?:^|(?<!\\)\s)#.*", "", line).strip()
        if heading := _SECTION.fullmatch(line):
            section, defaults = heading[2].casefold(), tuple((heading[3] or "").split())
        elif words := _WORD.findall(line):
            yield _Entry(words[0], tuple(words[1:]) or defaults, section, Place(file, number))


def _last_matches(entries: Sequence[_Entry], path: str) -> list[_Entry]:
    return list({entry.section: entry for entry in entries if entry.matches(path)}.values())
