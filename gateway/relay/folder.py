"""Notices that contracts come into the folders that `run` was given, and leave them."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from gateway.contract.loading import contract_files, holds_contract, load_contracts, yaml_files
from gateway.contract.model import Contract, Mode
from gateway.errors import ContractError, GatewayError
from gateway.limits import Limits
from gateway.relay.revisions import Stamp, stamp_of


class ContractFolders:
    """A change counts once two looks have seen it, so a file that is being written or swapped does not."""

    def __init__(self, paths: Sequence[Path], known: Iterable[Path]) -> None:
        self._folders = [path for path in paths if path.is_dir()]
        self._known = set(known)
        self._named = set(paths)
        self._absent: set[Path] = set()
        self._others: dict[Path, tuple[Stamp, bool]] = {}
        """The YAML files that are not known as contracts, and whether each was read with that stamp."""

    def look(self) -> tuple[list[Path], list[Path]]:
        """Gives the contract files that have come, and those that have gone."""
        listed = {file for folder in self._folders for file in yaml_files(folder)}
        absent = {file for file in self._known - self._named if self._is_gone(file)}
        gone, self._absent = absent & self._absent, absent
        self._known -= gone
        before, self._others, come = self._others, {}, []
        for file in sorted(listed - self._known):
            stamp = stamp_of(file)
            at_rest = file in before and before[file][0] == stamp
            self._others[file] = stamp, at_rest
            if at_rest and not before[file][1] and self._is_new_contract(file):
                self._known.add(file)
                come.append(file)
        return come, sorted(gone)

    def _is_gone(self, file: Path) -> bool:
        """Tells whether a file was removed.

        A folder that has vanished whole is taken for a broken mount, and stops nothing.
        """
        try:
            file.stat()
        except (FileNotFoundError, NotADirectoryError):
            return any(file.is_relative_to(folder) and folder.is_dir() for folder in self._folders)
        except OSError:
            pass
        return False

    def _is_new_contract(self, file: Path) -> bool:
        return _may_hold_contract(file) and not (file.is_symlink() and self._has_twin(file))

    def _has_twin(self, file: Path) -> bool:
        return stamp_of(file) in map(stamp_of, self._known)


def starting_files(paths: Sequence[Path]) -> list[Path]:
    """Gives the contract files of these paths, and among them any that cannot be read. Each comes once."""
    files: dict[Path, Path] = {}
    for path in paths:
        for file in filter(_may_hold_contract, yaml_files(path)) if path.is_dir() else [path]:
            files.setdefault(file.resolve(), file)
    return list(files.values())


def _may_hold_contract(file: Path) -> bool:
    try:
        return holds_contract(file)
    except (ContractError, OSError):
        return True  # It cannot be read, which someone should be told.


def starting_contracts(
    paths: Sequence[Path], limits: Limits, mode: Mode | None, *, keep_going: bool
) -> tuple[list[Path], list[Contract]]:
    """Gives the files to run, and the contracts of those that load. The service reports any others."""
    if not keep_going:
        contracts = load_contracts(paths, limits, mode)
        return [contract.path for contract in contracts], contracts
    contract_files([path for path in paths if not path.exists()])  # For its words about a mistyped path.
    files, contracts = starting_files(paths), []
    for file in files:
        with suppress(GatewayError):
            contracts += load_contracts([file], limits, mode)
    return files, contracts
