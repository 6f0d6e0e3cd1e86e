"""Seeded mutation. `HOUSE_RULES_FUZZ=100` makes every run a hundred times as long."""

import os
from copy import deepcopy
from random import Random

SCALE = int(os.environ.get("HOUSE_RULES_FUZZ", "1"))


def seeds(count):
    """Yield generators, and print each seed so that a failure shows its own."""
    for seed in range(count * SCALE):
        print("seed", seed)  # noqa: T201
        yield Random(seed)


def mutate_text(random, text, pieces):
    """Return text or bytes with a few stretches deleted, repeated or replaced."""
    for _ in range(random.randint(1, 3)):
        at, other = (random.randrange(len(text) + 1) for _ in range(2))
        new = random.choice([*pieces, text[:0], text[other : other + 20]])
        text = text[:at] + new + text[at + random.choice([0, 0, 1, 1, 2, 8]) :]
    return text


def mutate_tree(random, tree, values, pieces):
    """Return a tree with a few parts dropped, moved, wrapped, retyped or replaced."""
    tree = deepcopy(tree)
    for _ in range(random.randint(1, 2)):
        if not (slots := list(_slots(tree))):
            break
        (owner, key), (donor, name) = random.choice(slots), random.choice(slots)
        old, graft = owner[key], deepcopy(donor[name])
        match random.randrange(8):
            case 0:
                del owner[key]
            case 1:
                owner[key] = graft
            case 2 if isinstance(owner, dict):
                owner[name] = graft
            case 3 if isinstance(owner, dict):
                owner[random.choice([name, True, None, 5])] = owner.pop(key)
            case 4:
                owner[key] = random.choice([[old], [old, graft], {name: old}])
            case 5 | 6 if isinstance(old, str):
                owner[key] = mutate_text(random, str(old), pieces)
            case _:
                owner[key] = deepcopy(random.choice(values))
    return tree


def _slots(tree):
    if isinstance(tree, dict | list):
        for key in tree if isinstance(tree, dict) else range(len(tree)):
            yield tree, key
            yield from _slots(tree[key])
