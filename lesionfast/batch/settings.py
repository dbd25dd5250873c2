"""Whether a run may go on in a folder: that takes the parameters that made its masks."""

from collections.abc import Callable
from typing import Any

Settings = dict[str, Any]

#: A key among the settings of a run that outlines every lesion.
ALL_LESIONS = "all_lesions"
#: A key among the settings of a run that format 1 began.
FROM_FORMAT_1 = "from_format_1"
_FORMAT_1_SHARED_STEPS: Settings = {
    "preparation.size": 256,
    "preparation.smoothing": 0.006,
    "finishing.closing": 0.4,
    "finishing.margin": 0.04,
}
#: What the parameters were then by default, where that has changed since.
_FORMAT_1_DEFAULTS: dict[str, Settings] = {
    "Auto": {"weights": "ff56ce699bfed627", "flips": 4},
    "PreparedOtsu": _FORMAT_1_SHARED_STEPS,
    "Snake": _FORMAT_1_SHARED_STEPS,
    "Superpixel": {
        **_FORMAT_1_SHARED_STEPS,
        "blur_size": 1,
        "min_radius": 0,
        "max_num_iter": 1,
        "min_membership": 0.38,
        "membership_smoothing": 1.5,
        "colour_weight": 1.5,
    },
    "Threshold": {
        **_FORMAT_1_SHARED_STEPS,
        "min_growth": 1.0,
        "max_growth": 1.6,
        "leak_penalty": 160.0,
    },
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
