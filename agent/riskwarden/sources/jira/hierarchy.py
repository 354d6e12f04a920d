"""Tells an export's epics from its sub-tasks, whatever the site calls them. Its rows state no levels."""

from collections.abc import Sequence

from riskwarden.sources.trackers.meanings import configured, role_of
from riskwarden.sources.trackers.names import english
from riskwarden_schemas.config.sources import Sources, TypeRole

_ORDINARY = ("Story", "Task", "Bug", "Defect", "Improvement")


def roles_of(types: Sequence[str], parents: Sequence[int | None], sources: Sources) -> list[TypeRole]:
    """For each row, from its type and the row of its parent."""
    roles = {name: role_of("jira", name, sources)[0] for name in set(types)}
    # A sub-task cannot stand alone.
    alone = {name for name, parent in zip(types, parents, strict=True) if parent is None}
    pairs = {(types[parent], name) for name, parent in zip(types, parents, strict=True) if parent is not None}
    counted = {name for name, role in roles.items() if role in ("task", "bug")}
    for holder, child in pairs:
        if {holder, child} <= counted and holder != child and not configured(sources.jira.types, holder):
            above, below = english("types", holder), english("types", child)
            # Some sites make Bug or Task a kind of sub-task, so those count only under an unusual type.
            is_level = above not in _ORDINARY and (above == "Feature" or below in _ORDINARY or child in alone)
            if is_level or (below == "Story" and above != "Story"):
                roles[holder] = "epic"
    epics = {name for name, role in roles.items() if role == "epic"}
    roles |= {holder: "left_out" for holder, child in pairs if child in epics and holder != child}
    return [
        "subtask" if parent is not None and roles[types[parent]] in ("task", "bug") else roles[name]
        for name, parent in zip(types, parents, strict=True)
    ]
