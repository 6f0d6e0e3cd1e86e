"""examples/air_handler, on its own log."""

import json

from custom_components.house_rules.cli import main
from tests.manual import ROOT

EXAMPLE = ROOT / "examples" / "air_handler"


def test_the_slipped_damper_is_found_and_nothing_else(capsys):
    main(["replay", str(EXAMPLE), str(EXAMPLE / "trend_log.csv"), "--format", "json"])
    result = json.loads(capsys.readouterr().out)
    episodes = [(e["policy"], e["start"][11:16]) for e in result["episodes"]]
    assert episodes == [("fc10_damper_opens", "13:32")]
    assert result["gaps"] == []
