"""Reads the earlier version of one contract, from a file or a git reference, ready to judge records."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from gateway.breaking.baselines import Baseline, open_baseline
from gateway.breaking.contract.revisions import ContractRevision
from gateway.contract.model import Contract
from gateway.errors import UsageError
from gateway.wording import quoted


@contextmanager
def earlier_contract(spelling: str, contract: Contract) -> Iterator[Contract | None]:
    """Gives None where the baseline has no such contract. Its schema files last as long as the context."""
    is_bare_reference = bool(spelling) and "#" not in spelling and not Path(spelling).exists()
    with ExitStack() as stack:
        try:
            baseline = stack.enter_context(
                open_baseline(f".git#ref={spelling}" if is_bare_reference else spelling, contract.path)
            )
        except UsageError as error:
            if not is_bare_reference:
                raise
            message = f"--against: {quoted(spelling, 200)} is neither a file nor a git reference"
            raise UsageError(f"{message}: {error.message}") from None
        scratch = Path(stack.enter_context(TemporaryDirectory(prefix="gateway-")))
        revision = _revision(baseline, contract, scratch)
        for stream in revision.contract.objects if revision else ():
            assert revision
            revision.binding(stream)  # This copies a commit's schema files to the disk.
        yield revision.contract if revision else None


def _revision(baseline: Baseline, contract: Contract, scratch: Path) -> ContractRevision | None:
    tree = baseline.tree
    if revision := ContractRevision.read(tree, baseline.file or contract.path.name, scratch):
        return revision
    if baseline.file or baseline.descriptor_set:
        raise UsageError("--against names a file that is no contract")
    for name in (*tree.names(), *tree.deleted_since()):  # It may have been renamed or moved.
        with suppress(UsageError):
            if (
                name.lower().endswith((".yaml", ".yml", ".json"))
                and (revision := ContractRevision.read(tree, name, scratch))
                and revision.contract.id == contract.id
            ):
                return revision
    return None
