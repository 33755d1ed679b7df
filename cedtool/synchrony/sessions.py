"""Which recordings were made together, and the role of each."""

import itertools
import logging
import os
import re
from collections.abc import Hashable, Sequence
from pathlib import Path

from cedtool.core.columns import some_of
from cedtool.core.errors import InputError, UsageError
from cedtool.core.recording import Recording
from cedtool.synchrony.options import parse_sessions

Session = list[Recording]

_log = logging.getLogger(__name__)


def sessions_of(recordings: Sequence[Recording], rule: int | str | None) -> list[Session]:
    """The sessions, each with its recordings in the order of the roles.

    By default each file is a session if all hold several recordings; otherwise there is one.
    """
    rule = parse_sessions(rule)
    if len(recordings) < 2:
        raise InputError(
            f"{recordings[0].where} is one recording, and synchrony needs two or more. Give "
            "another, or --each-column if each of its columns is one person."
        )
    if rule == "one":
        return [list(recordings)]
    groups: dict[Hashable, Session] = {}
    for index, one in enumerate(recordings):
        key = index // rule if isinstance(rule, int) else _source(one, rule == "folder")
        groups.setdefault(key, []).append(one)
    sessions = list(groups.values())
    if rule is None and min(map(len, sessions)) < 2:
        return [list(recordings)]
    size = rule if isinstance(rule, int) else max(*map(len, sessions), 2)
    for session in sessions:
        if len(session) != size:
            raise InputError(
                f"The session of {session[0].where} has {len(session)} of {size} recordings "
                f"({some_of([one.name for one in session])}). Give the same roles for every "
                "session, or say with --sessions which recordings belong together."
            )
    sessions = _by_role(sessions)
    if len(sessions) > 1:
        names = " + ".join(one.name for one in sessions[0])
        _log.info("%d sessions of %d recordings, like %s (--sessions).", len(sessions), size, names)
    return sessions


def session_names(sessions: Sequence[Session], rule: int | str | None) -> list[str]:
    """Their folders, their files or the start that their recordings' names share, or numbers."""

    def name(session: Session) -> str:
        if parse_sessions(rule) == "folder":
            return Path(str(_source(session[0], is_folder=True))).name
        words = zip(*(re.findall(r"[\W_]*[^\W_]+", one.name) for one in session), strict=False)
        return "".join(own[0] for own in itertools.takewhile(lambda own: len(set(own)) == 1, words))

    names = list(map(name, sessions))
    if all(names) and len(set(names)) == len(names):
        return names
    return [str(number + 1) for number in range(len(sessions))]


def roles_of(sessions: Sequence[Session]) -> list[str]:
    """Such as `pat` and `th`. Where sessions differ in these, the first stands for all."""
    roles = [_roles(session) for session in sessions]
    if all(roles[0]) and all(own == roles[0] for own in roles):
        return roles[0]
    return [f"those like {one.name}" for one in sessions[0]]


def _source(recording: Recording, is_folder: bool) -> Hashable:
    """The raw file or its folder, which later stages remember."""
    path = recording.origin.path if recording.origin else None
    if not is_folder:
        return path or recording.name.rpartition(":")[0] or recording
    if path is None and not recording.files:
        raise UsageError(
            f"--sessions folder: {recording.where} is not a file. Give the number of recordings "
            "in a session."
        )
    return Path(os.path.normpath((path or recording.files[0]).absolute())).parent


def _by_role(sessions: list[Session]) -> list[Session]:
    """In the first session's order where all name the same roles, and otherwise as given."""
    roles = [_roles(session) for session in sessions]
    if len(set(roles[0])) < len(roles[0]) or any(set(one) != set(roles[0]) for one in roles):
        return sessions
    return [
        [session[own.index(role)] for role in roles[0]]
        for session, own in zip(sessions, roles, strict=True)
    ]


def _roles(session: Session) -> list[str]:
    """What tells the names apart: `pat` and `th` for `200:pat` and `200:th`."""
    names = [re.findall(r"[^\W_]+", one.name.casefold()) for one in session]
    common = set(names[0]).intersection(*names)
    return [" ".join(part for part in name if part not in common) for name in names]
