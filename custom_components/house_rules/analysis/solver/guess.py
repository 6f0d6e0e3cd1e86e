"""Tries the first values that fit, which settles most questions without a solver."""

from ...logic.formula import Formula, Value
from .circuit import CandidateChoice, Circuit, Gate, Wire

#: The most wires that are looked at before the solver is used instead.
MOST_WIRES = 1000


def guess(circuit: Circuit, root: Wire) -> dict[Formula, Value] | None:
    """Return ordinary values that certainly turn a wire on. None proves nothing."""
    candidates = circuit.candidates
    if candidates.computed:
        return None
    ordinary = {
        unknown: sum(
            1 << index
            for index, value in enumerate(values)
            if value not in candidates.sorts[unknown].absent
            and not candidates.is_far_fetched(unknown, value)
        )
        for unknown, values in circuit.values.items()
    }
    left = MOST_WIRES

    def narrow(wire: Wire, bits: dict[Formula, int]) -> dict[Formula, int] | None:
        nonlocal left
        left -= 1
        match wire:
            case CandidateChoice(unknown, chosen) if unknown not in candidates.opaque:
                fitting = bits[unknown] & chosen
                return {**bits, unknown: fitting} if fitting else None
            case Gate(kind="any") if left > 0:
                tries = (narrow(each, bits) for each in wire.inputs)
                return next((fit for fit in tries if fit is not None), None)
            case Gate(kind="all") if left > 0:
                for each in sorted(wire.inputs, key=lambda w: isinstance(w, Gate)):
                    if (fit := narrow(each, bits)) is None:
                        return None
                    bits = fit
                return bits
        return bits if wire is True else None

    if (found := narrow(root, ordinary)) is None:
        return None
    return {
        unknown: circuit.values[unknown][(bits & -bits).bit_length() - 1]
        for unknown, bits in found.items()
    }
