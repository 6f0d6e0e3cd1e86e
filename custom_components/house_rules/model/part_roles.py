"""Where an automation or script has its triggers, conditions and steps."""

from typing import Literal

type Role = Literal["routine", "trigger", "condition", "step", "option"]

JOINERS = ("and", "or", "not")
#: By the role of a part, the keys under which it has other parts, and their roles.
SLOTS: dict[Role, dict[str, Role]] = {
    "routine": {
        **dict.fromkeys(("trigger", "triggers"), "trigger"),
        **dict.fromkeys(("condition", "conditions"), "condition"),
        **dict.fromkeys(("action", "actions", "sequence"), "step"),
    },
    "trigger": {},
    "condition": dict.fromkeys(("conditions", *JOINERS), "condition"),
    "option": {"conditions": "condition", "sequence": "step"},
    "step": {
        "choose": "option",
        "wait_for_trigger": "trigger",
        **dict.fromkeys(("if", "while", "until"), "condition"),
        **dict.fromkeys(("then", "else", "default", "sequence", "parallel"), "step"),
    },
}
