"""Tells the user to upgrade when the installed Protobuf libraries are too old for a file's edition."""

from __future__ import annotations

from gateway.extras import install_command


def with_upgrade_advice(complaint: str) -> str:
    """Returns the complaint of protoc or upb, or a plainer one if it is about an edition that is too new."""
    if "is later than the maximum" not in complaint:
        return complaint
    command = install_command("--upgrade", "protobuf", "grpcio-tools")
    return f"the file's edition needs a newer protobuf than the one installed; upgrade with: {command}"
