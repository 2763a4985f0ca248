"""The top level of an ODCS file."""

from __future__ import annotations

from gateway.contract.model import ChangePolicy, Consumer, Contract, Server
from gateway.contract.nodes import Node
from gateway.contract.odcs.draft import custom_properties, given
from gateway.contract.odcs.event_types import joined, stream_blocks
from gateway.contract.odcs.service_levels import read_service_levels
from gateway.contract.odcs.streams import finish_stream, start_stream
from gateway.formats.source import Format
from gateway.wording import quoted

COMPATIBILITIES = (
    *("backward", "forward", "full", "none"),
    *("backward-transitive", "forward-transitive", "full-transitive"),
)
_FORMAT_SPELLINGS = {"proto": "protobuf", "jsonschema": "json", "json-schema": "json"}


def read_odcs(root: Node) -> Contract:
    """Reads an ODCS contract. The result means something only if no refusal was noted on the nodes."""
    custom = custom_properties(root, "consumers", "changePolicy", "owner")
    servers = [server for server in root["servers"] if server["type"].value == "kafka"]
    server_format = _format(servers)
    objects = list(root["schema"])
    # ODCS 3.0 has no type for a timestamp but `date`.
    date_format = "ISO 8601" if root["apiVersion"].written.removeprefix("v").startswith("3.0") else None
    started = [
        start_stream(node, block, server_format, date_format)
        for node, block in zip(objects, stream_blocks(objects), strict=True)
    ]
    levels = read_service_levels(root, started)
    streams = tuple(finish_stream(*pair, node) for pair, node in zip(started, objects, strict=True))
    description = root["description"]
    written = {
        key: root[key] for key in ("id", "version", "name", "status", "description", "tags", "servers")
    }
    written |= {"owner": root["team"], "contact": root["support"], "streams": root["schema"]}
    written |= {"consumers": custom["consumers"], "change_policy": custom["changePolicy"]}
    return Contract(
        id=root["id"].text() or "",
        version=root["version"].text() or "",
        path=root.place.path,
        places={name: node.place for name, node in written.items() if node} | levels.places,
        name=root["name"].text(),
        status=root["status"].text(),
        description=(description["purpose"] if description.is_mapping else description).prose(),
        tags=root["tags"].texts(),
        owner=_owner(root["team"], custom["owner"]),
        contact=_contact(root),
        streams=joined(streams, objects),
        servers=tuple(
            Server(name=server["server"].text() or "", bootstrap_servers=server["host"].text() or "")
            for server in servers
        ),
        consumers=tuple(_consumer(node) for node in custom["consumers"]),
        change_policy=_change_policy(custom["changePolicy"]),
        retention=levels.retention,
        end_of_support=levels.end_of_support,
        unenforced=(*(term for _, draft in started for term in draft.unenforced), *levels.unenforced),
    )


def _format(servers: list[Node]) -> Format | None:
    first = None
    for node in (server["format"] for server in servers if server["format"]):
        found = node.holding(_FORMAT_SPELLINGS.get(node.written.lower(), node)).choice(*Format)
        if first and found and found is not first:
            node.refuse(f"this server's format is {found} and another's is {first}; a contract has one")
        first = first or found
    return first


def _owner_of(team: Node) -> str | None:
    """Returns the current member whose role is owner, else the first."""
    members = [member for member in (team["members"] if team.is_mapping else team) if not member["dateOut"]]
    owners = [member for member in members if "owner" in member["role"].written.lower()]
    return next((member["username"].text() for member in owners or members), None)


def _owner(team: Node, custom: Node) -> str | None:
    name = team["name"].text() if team.is_mapping else None
    return name or custom.written or _owner_of(team)


def _contact(root: Node) -> str | None:
    channels = list(root["support"])
    for_issues = [channel for channel in channels if channel["scope"].value == "issues"]
    return next((channel["channel"].text() for channel in for_issues or channels), _owner_of(root["team"]))


def _consumer(node: Node) -> Consumer:
    if not node.is_mapping:
        return Consumer(team=node.text() or "", place=node.place)
    node = node.named("a consumer")
    node.allow_only(("team", "contact", "codeowner", "groups", "reads", "description"))
    node.require("team")
    for key in ("contact", "codeowner"):
        if key in node and not node[key]:
            node[key].remark("EMPTY_VALUE", f"{key} is empty; put a channel in quotes, as {quoted('#data')}")
    return Consumer(
        team=node["team"].text() or "",
        place=node.place,
        contact=node["contact"].text(),
        codeowner=" ".join(node["codeowner"].texts()) or None,
        groups=node["groups"].texts(),
        reads=node["reads"].texts() if node["reads"] else None,
    )


def _change_policy(node: Node) -> ChangePolicy:
    node.allow_only(("deprecationWindow", "compatibility", "errorBudget"))
    budget, compatibility = node["errorBudget"], node["compatibility"]
    budget.allow_only(("objective", "window"))
    objective = budget["objective"].share()
    if objective == 1:
        budget["objective"].refuse("an objective of 100% leaves no budget; write one like 99.9%")
    spelt = compatibility.text()
    return ChangePolicy(
        **given(
            deprecation_window=node["deprecationWindow"].duration(zero=True),
            compatibility=compatibility.holding(spelt and spelt.replace("_", "-")).choice(*COMPATIBILITIES),
            budget_objective=objective,
            budget_window=budget["window"].duration(),
        )
    )
