import pytest


@pytest.fixture(params=["sat", "z3"])
def solver(request) -> str:
    if request.param == "z3":
        pytest.importorskip("z3", reason="z3-solver is absent", exc_type=ImportError)
    return request.param
