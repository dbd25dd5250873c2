"""Whether a run may go on in a folder: that takes the parameters that made its masks."""

from collections.abc import Callable
from typing import Any

Settings = dict[str, Any]

#: A key among the settings of a run that outlines every lesion.
ALL_LESIONS = "all_lesions"
#: A key among the settings of a run that format 1 began.
FROM_FORMAT_1 = "from_format_1"
#: What the parameters were then by default, where that may have changed since.
_FORMAT_1_DEFAULTS: dict[str, Settings] = {
    "Auto": {"weights": "ff56ce699bfed627", "flips": 4, "threshold": 0.5}
}


def differences(before: Settings, now: Settings, defaults: Callable[[], Settings]) -> list[str]:
    """How the settings have changed, a phrase for each. `defaults` gives those of the method."""
    if not before:
        return ["they were lost with the folder .lesionfast"]
    names = ["method"] if before.get("method") != now["method"] else list(now | before)
    changed = [name for name in names if before.get(name) != now.get(name)]
    if before.get(FROM_FORMAT_1) and "method" not in changed:
        changed = [name for name in changed if not _is_due_to_upgrade(name, before, now, defaults)]
    before, now = ({ALL_LESIONS: False} | settings for settings in (before, now))
    return [f"{name} was {before.get(name)} and is now {now.get(name)}" for name in changed]


def has_newer_defaults(before: Settings, now: Settings) -> bool:
    """Whether an upgrade has changed a value, between settings that have no `differences`."""
    return any(before[name] != now[name] for name in before.keys() & now.keys())


def _is_due_to_upgrade(
    name: str, before: Settings, now: Settings, defaults: Callable[[], Settings]
) -> bool:
    """Whether the same command gives another value, because the parameter or its default is new."""
    if name not in now:
        return True
    if name not in before:
        return name in defaults()
    old_defaults = _FORMAT_1_DEFAULTS.get(now["method"], {})
    return (name, before[name]) in old_defaults.items() and now[name] == defaults()[name]
