"""Grounds policies, for the conditions and triggers that refer to them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

from ...analysis.memo import Memo
from ...analysis.report.wording import named
from ...analysis.solver import Undecided
from ...analysis.symbolic.grounding import instances
from ...analysis.symbolic.state import State, fields_in
from ...analysis.symbolic.windows import with_opaque_windows
from ...logic import build
from ...logic.formula import TRUE, Field, Formula, Opaque
from ...logic.policy import Policy, Severity
from ...model.yaml_values import as_list
from ..effects.analysis_home import AnalysisHome
from ..jinja.symbols import Untranslatable
from ..policies.policy_names import id_of


@dataclass(frozen=True, kw_only=True, slots=True)
class BoundPolicy:
    """A policy with its variables bound to particular entities or areas."""

    policy: str
    #: The policy's name, in quotes.
    name: str
    binding: tuple[tuple[str, str], ...]
    broken: Formula
    delay: float
    severity: Severity
    #: The test that `clear_when` keeps no earlier episode open. Opaque if it has one.
    cleared: Formula

    @property
    def is_open(self) -> Formula:
        """Whether it has been a violation for long enough to have an episode."""
        return build.definitely(build.held(self.broken, self.delay))


class GroundedPolicies:
    """A home's policies, each expanded into `BoundPolicy` objects when first needed.

    The memo records every look-up.
    """

    def __init__(
        self, home: AnalysisHome, policies: Sequence[Policy], memo: Memo
    ) -> None:
        self._home, self._memo = home, memo
        self._by_id = {policy.id: policy for policy in policies}
        #: The symbolic present, in which nothing has been written.
        self.now = State(home.derived)
        self._ids = memo.watch("policy ids", lambda _: tuple(self._by_id))
        self._id_of = memo.watch("policy named", self._named)
        self._bound = memo.watch("bound", self._ground)
        self._is_grounded = memo.watch("grounded", self._can_ground)
        #: Gives the bound policies that read a field.
        self.reading = memo.watch("reading", self._reading)

    def chosen(self, written: Any) -> tuple[str, ...]:
        """Return the ids that a `policy` option stands for: by default, all.

        It raises `Untranslatable` for one that is not there or has too many bindings.
        """
        named = map(str, as_list(written))
        ids = tuple(map(self._id_of, named)) or self._ids(None)
        if not all(map(self._is_grounded, ids)):
            raise Untranslatable
        return ids

    def bound(self, written: Any) -> list[BoundPolicy]:
        """Return every binding of the policies that a `policy` option stands for."""
        return [each for i in self.chosen(written) for each in self._bound(i) or ()]

    def _named(self, written: str) -> str:
        return id_of(written, self._by_id.values(), self._home.entity(written))

    def _ground(self, policy_id: str) -> tuple[BoundPolicy, ...] | None:
        if (policy := self._by_id.get(policy_id)) is None:
            return None
        work = partial(_bind, policy, self._home)
        return self._memo.once((_bind, policy, policy.name), work)

    def _can_ground(self, policy_id: str) -> bool:
        return self._bound(policy_id) is not None

    def _reading(self, field: Field) -> list[BoundPolicy]:
        return self._index.get(field, [])

    @cached_property
    def _index(self) -> dict[Field, list[BoundPolicy]]:
        index: dict[Field, list[BoundPolicy]] = {}
        for policy_id in self._by_id:
            for each in self._bound(policy_id) or ():
                for field in fields_in(self.now.value(each.broken)):
                    index.setdefault(field, []).append(each)
        return index


def _bind(policy: Policy, home: AnalysisHome) -> tuple[BoundPolicy, ...] | None:
    cleared: Formula = TRUE
    if policy.clear_when is not None:
        cleared = Opaque("test", f"{{# {policy.id} has cleared #}}", (), ())
    try:
        return tuple(
            BoundPolicy(
                policy=policy.id,
                name=named(policy),
                binding=instance.binding,
                broken=with_opaque_windows(instance.broken),
                delay=policy.delay,
                severity=policy.severity,
                cleared=cleared,
            )
            for instance in instances(policy, home)
        )
    except Undecided:
        return None
