"""The policies, for the conditions and triggers that ask about them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

from ...analysis.memo import Memo
from ...analysis.report.wording import named
from ...analysis.solver import Undecided
from ...analysis.symbolic.grounding import instances
from ...analysis.symbolic.state import State, fields_in
from ...logic import build
from ...logic.formula import TRUE, Field, Formula, Opaque
from ...logic.policy import Policy, Severity
from ...model.yaml_values import as_list
from ..effects.analysis_home import AnalysisHome
from ..jinja.symbols import Untranslatable


@dataclass(frozen=True, kw_only=True, slots=True)
class BoundPolicy:
    """A policy, for one binding that can be a violation."""

    policy: str
    #: The policy's name, in quotes.
    name: str
    binding: tuple[tuple[str, str], ...]
    broken: Formula
    delay: float
    severity: Severity
    #: That `clear_when` does not keep an earlier episode open, which nothing tells.
    cleared: Formula

    @property
    def is_open(self) -> Formula:
        """Whether it has been a violation for long enough to have an episode."""
        return build.definitely(build.held(self.broken, self.delay))


class Policies:
    """Grounds a policy only once something asks. The memo watches every answer."""

    def __init__(
        self, runtime: AnalysisHome, policies: Sequence[Policy], memo: Memo
    ) -> None:
        self._runtime, self._memo = runtime, memo
        self._by_id = {policy.id: policy for policy in policies}
        #: The state in which each reading is itself.
        self.now = State(runtime.derived)
        self._ids = memo.watch("policy ids", lambda _: tuple(self._by_id))
        self._cases = memo.watch("cases", self._ground)
        self._is_grounded = memo.watch("grounded", self._has_cases)
        #: Gives the cases that a field has a say in.
        self.concerns = memo.watch("cases of", self._concerns)

    def chosen(self, written: Any) -> tuple[str, ...]:
        """Return the ids that a `policy` option stands for: by default, all.

        It raises `Untranslatable` for one that is not there or has too many bindings.
        """
        ids = tuple(map(str, as_list(written))) or self._ids(None)
        if not all(map(self._is_grounded, ids)):
            raise Untranslatable
        return ids

    def cases(self, written: Any) -> list[BoundPolicy]:
        """Return the cases of the policies that are `chosen`."""
        return [case for i in self.chosen(written) for case in self._cases(i) or ()]

    def _ground(self, policy_id: str) -> tuple[BoundPolicy, ...] | None:
        if (policy := self._by_id.get(policy_id)) is None:
            return None
        work = partial(_cases, policy, self._runtime)
        return self._memo.once((_cases, policy, policy.name), work)

    def _has_cases(self, policy_id: str) -> bool:
        return self._cases(policy_id) is not None

    def _concerns(self, field: Field) -> list[BoundPolicy]:
        return self._index.get(field, [])

    @cached_property
    def _index(self) -> dict[Field, list[BoundPolicy]]:
        index: dict[Field, list[BoundPolicy]] = {}
        for policy_id in self._by_id:
            for case in self._cases(policy_id) or ():
                for field in fields_in(self.now.value(case.broken)):
                    index.setdefault(field, []).append(case)
        return index


def _cases(policy: Policy, runtime: AnalysisHome) -> tuple[BoundPolicy, ...] | None:
    cleared: Formula = TRUE
    if policy.clear_when is not None:
        cleared = Opaque("test", f"{{# {policy.id} has cleared #}}", (), ())
    try:
        return tuple(
            BoundPolicy(
                policy=policy.id,
                name=named(policy),
                binding=instance.binding,
                broken=instance.broken,
                delay=policy.delay,
                severity=policy.severity,
                cleared=cleared,
            )
            for instance in instances(policy, runtime)
        )
    except Undecided:
        return None
