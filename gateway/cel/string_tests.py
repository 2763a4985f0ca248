"""Implements Confluent's tests of a string. Each takes what either its Java or its Python client takes."""

from __future__ import annotations

import re
from collections.abc import Callable
from email.utils import parseaddr
from functools import partial
from ipaddress import IPv4Address, IPv6Address
from urllib.parse import urlparse
from uuid import UUID

_LONGEST_NAME, _LONGEST_ADDRESS, _LONGEST_MAILBOX = 253, 254, 64
_LABEL = re.compile(r"(?!-)[A-Za-z0-9-]{1,63}(?<!-)").fullmatch
_PLAIN_MAILBOX = re.compile(r"[\w+-]+(?:\.[\w+-]+)*", re.ASCII).fullmatch
# What java.net.URI and java.util.UUID parse.
_URI_SIGNS = r"(?:[^\s\x00-\x20\x7f-\x9f\"<>\\^`{|}%#]|%[0-9A-Fa-f]{2})"
_JAVA_URI_REF = re.compile(rf"(?!:){_URI_SIGNS}*+(?:#{_URI_SIGNS}*+)?").fullmatch
_JAVA_SCHEME = re.compile(r"[A-Za-z][A-Za-z0-9+.-]*+:(?!//$)[^#]").match
_JAVA_UUID = re.compile(r"[0-9A-Fa-f]{1,15}(?:-[0-9A-Fa-f]{1,15}){4}").fullmatch


def _is_hostname(text: str) -> bool:
    if len(text) > _LONGEST_NAME:
        return False
    labels = text.removesuffix(".").split(".")
    return all(map(_LABEL, labels)) and not labels[-1].isdigit()


def _is_email(text: str) -> bool:
    mailbox, at, host = text.partition("@")
    if not at or len(text) > _LONGEST_ADDRESS or len(mailbox) > _LONGEST_MAILBOX or not _is_hostname(host):
        return False
    return bool(_PLAIN_MAILBOX(mailbox) and host[-1] != ".") or parseaddr(text)[1] == text


def _parses(kind: Callable[[str], object], text: str) -> bool:
    try:
        kind(text)
    except ValueError:
        return False
    return True


def _is_uri(text: str) -> bool:
    if _JAVA_SCHEME(text) and _JAVA_URI_REF(text):
        return True
    return _parses(urlparse, text) and all(urlparse(text)[:3])


def _is_uri_ref(text: str) -> bool:
    if _JAVA_URI_REF(text):
        return True
    return _parses(urlparse, text) and (not (url := urlparse(text)).fragment or bool(url.scheme and url.path))


def _is_uuid(text: str) -> bool:
    return bool(len(text) <= 36 and _JAVA_UUID(text)) or _parses(UUID, text)


STRING_TESTS: dict[str, Callable[[str], bool]] = {
    "isEmail": _is_email,
    "isHostname": _is_hostname,
    "isIpv4": partial(_parses, IPv4Address),
    "isIpv6": partial(_parses, IPv6Address),
    "isUri": _is_uri,
    "isUriRef": _is_uri_ref,
    "isUuid": _is_uuid,
}
