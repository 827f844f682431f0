"""The patterns that two public sets are known to show. docs/papers.md credits them."""

import texbench
from tests.support import REAL_DATA, ROOT, cli, needs_real_data

pytestmark = needs_real_data


def test_on_the_larynx_set_each_shortcut_in_validation_inflates_the_score():
    result = texbench.run(
        ROOT / "configs/celiac_lopo.yaml", manifest=REAL_DATA / "larynx/manifest.csv", positive="malignant"
    )
    for operator in ("lbp", "elbp", "eltp"):
        rates = [each.rates["accuracy"] for each in result.find(operator=operator)]
        assert rates[:4] == sorted(rates[:4], reverse=True) and rates[1] > 0.94
        assert 0.65 < rates[3] < 0.85 and 0.65 < rates[4] < 0.85


def test_the_fundus_publishers_sheet_works_and_its_background_is_flagged():
    output = cli("init", REAL_DATA / "fundus", "--sheet", REAL_DATA / "fundus/Labels.csv").stdout
    assert "GON+ 86, GON- 110" in output and "positive class: GON+" in output and "mask: fov" in output
    output = cli("run", "fundus.yaml", "--set", "channels=green", "--set", "scales=1").stdout
    assert "196 images of 98 patients" in output and "FLAG: Shortcut: the background" in output
