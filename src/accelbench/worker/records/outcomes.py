"""How a case, or the whole sweep, can end."""

from __future__ import annotations

import re

from .types import Outcome

STATUSES = (
    "ok",
    "unsupported",
    "out_of_memory",
    "too_slow",
    "wrong_result",
    "crashed",
    "postponed",
)


class Fatal(Exception):
    """The sweep cannot go on, and a restart would not help."""

    exit_status = 3


class Restart(Exception):
    """The sweep has to go on in a new process."""

    exit_status = 75


class StartEmpty(Restart):
    """What is left ran out of memory, and gets a last try on an empty device."""

    exit_status = 76


class CaseFailure(Exception):
    status = "crashed"

    def __init__(self, reason: str, facts: Outcome | None = None) -> None:
        super().__init__(reason)
        self.facts = facts or Outcome()  # for the journal


class Unsupported(CaseFailure):
    status = "unsupported"


class TooSlow(CaseFailure):
    status = "too_slow"


class Busy(CaseFailure):
    status = "postponed"

    def __init__(self) -> None:
        super().__init__("other programs kept the cores busy; the next run measures it")


class WrongResult(CaseFailure):
    status = "wrong_result"


# Libraries raise a plain RuntimeError for most of these, so the text has to decide.
_NO_MEMORY = re.compile(
    r"out of memory|memory_allocation|can't allocate memory|not enough memory|bad_alloc"
    r"|ALLOC_FAILED|RESOURCE_EXHAUSTED|cannot allocate memory",
    re.IGNORECASE,
)
_NO_SUPPORT = re.compile(
    r"not implemented|unimplemented|not[ _]supported|unsupported|doesn't support|does not support"
    r"|canUse32BitIndexMath|32-bit index|only supports|needs? the cpu support",
    re.IGNORECASE,
)


def brief(reason: str) -> str:
    """Without the allocator's accounts and advice, which follow the size that it was asked for."""
    return re.sub(r"(Tried to allocate [\d.]+ \w+).*", r"\1", reason)


def classify(error: BaseException) -> Outcome:
    """The status and one-line reason that an exception stands for."""
    text = str(error).strip()
    reason = text.splitlines()[0][:300] if text else type(error).__name__
    if isinstance(error, CaseFailure):
        return {"status": error.status, "reason": reason, **error.facts}
    if isinstance(error, MemoryError) or _NO_MEMORY.search(text):
        return {"status": "out_of_memory", "reason": brief(reason)}
    if isinstance(error, NotImplementedError) or _NO_SUPPORT.search(text):
        return {"status": "unsupported", "reason": reason}
    return {"status": "crashed", "reason": f"{type(error).__name__}: {reason}"}
