import json

import jsonschema
import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

import texbench
from tests.support import ROOT, cli, outcome_of, refusal
from texbench.config import Config, Overrides, load_config
from texbench.errors import UserError

BASE = "dataset:\n  manifest: labels.csv\n"


@pytest.fixture
def load(tmp_path):
    def loaded(text, *settings, encoding="utf-8"):
        (tmp_path / "my.yaml").write_bytes(text.encode(encoding))
        return load_config(tmp_path / "my.yaml", Overrides(settings=settings))

    return loaded


def test_only_the_dataset_is_required_and_paths_start_at_the_config(load, tmp_path):
    config = load(BASE)
    assert (config.name, config.dataset.manifest) == ("my", tmp_path / "labels.csv")
    assert (config.operators[0].type, config.classifier[0].type, config.statistics.intervals) == (
        "fusion",
        "ridge",
        True,
    )


@pytest.mark.parametrize("label", ["no", "1", "007", "1.10", "None", "off"])
def test_a_label_stays_as_typed(load, label):
    assert load(f"{BASE}  positive: {label}").dataset.positive == label


def test_numbers_and_names_are_read_as_meant(load):
    config = load(f"{BASE}operators: [LBP, {{type: ELTP, alpha: 1e-3}}]\nclassifier: {{k: 3}}\nstatistics: None")
    assert [each.type for each in config.operators] == ["lbp", "eltp"] and config.operators[1].alpha == 0.001
    assert config.classifier[0].k.max == 3 and not config.statistics.controls


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_config_as_windows_saves_it(load, encoding):
    assert load(f"{BASE}  positive: cœliaque\n".replace("\n", "\r\n"), encoding=encoding).dataset.positive == "cœliaque"


BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{', '.join([f'*a{n}'] * 9)}]\n" for n in range(12))
REFUSED = {
    "operaters: [lbp]": "line 3: .*Did you mean 'operators'",
    "operators:\n  - lbp\n  - {type: elbp, mappng: none}": "line 5: .*Did you mean 'mapping'",
    "operators: [lpb]": "line 3: .*Did you mean 'lbp'",
    "seed: 1\nseed: 2": "line 4: 'seed' is already set on line 3",
    "operators: [lbp, {type: lbp, scales: 1}]": "line 3: .*two operators are called 'lbp'",
    "scales: [1, 4]": "line 3: .*less than or equal to 3",
    "classifier: {k: {min: 9, max: 2}}": "line 3: .*above `max`",
    "operators: [{type: rank, scales: 1}]": "line 3: .*'scales' is not an option here",
    "operators: [{type: lbp, alpha: 0.2}]": "line 3: .*'alpha' is not an option here",
    "operators: [lbp, {type: union, of: [lbp, elbp]}]": "line 3: .*no other operator is called 'elbp'",
    "protocols: [{type: distinct, mode: outer}]": "line 3: .*'mode' is not an option",
    "protocols: [lopo, {type: lopo, mode: [inner, outer]}]": "line 3: .*twice",
    "seed: !!python/object/apply:os.getcwd []": "line 3: the tag .* is not allowed",
    "name: ../elsewhere": "line 3: .*file name",
    "name: ..": "line 3: .*file name",
    "seed: [": "line 3: this is not valid YAML",
    "seed: &loop [*loop]": "past the limit",
    BOMB: "past the limit",
    "#" * 2**18: "past the limit",
}


@pytest.mark.parametrize("text", REFUSED, ids=lambda text: text[:40])
def test_a_faulty_config_is_refused_with_its_line(load, text):
    with pytest.raises(UserError, match=rf"my\.yaml.*{REFUSED[text]}"):
        load(BASE + text)


def test_set_changes_any_key(load):
    config = load(f"{BASE}operators: [lbp, eltp]", "operators.1.alpha=0.5", "classifier.k=5", "dataset.mask=fov")
    assert (config.operators[1].alpha, config.classifier[0].k.min, config.dataset.mask) == (0.5, 5, "fov")
    with pytest.raises(UserError, match=r"--set: classifier.*Did you mean 'votes'"):
        load(BASE, "classifier.vote=majority")


def test_a_missing_config_is_named():
    assert "nowhere.yaml: cannot read" in refusal("run", "nowhere.yaml")


def test_a_resolved_config_runs_again_with_the_same_result(study):
    first = study.run(operators=["eltp", "brief", "glcm"])
    assert outcome_of(texbench.run(first.config.model_dump(mode="json"))) == outcome_of(first)


def test_the_schema_accepts_what_the_loader_does_and_no_misspelling():
    validator = jsonschema.Draft202012Validator(json.loads(cli("schema").stdout))
    short = (
        f"{BASE}  positive: 1\n  labels: {{a: [0]}}\nclassifier: {{k: 1}}\nselection: none\nstatistics: none\nscales: 1"
    )
    for text in [short, *(file.read_text(encoding="utf-8") for file in (ROOT / "configs").glob("*.yaml"))]:
        validator.validate(yaml.safe_load(text))
    for wrong in ("operaters: [lbp]", "operators: [{type: lbp, alpha: 1}]", "scales: [4]"):
        assert not validator.is_valid(yaml.safe_load(BASE + wrong))


KEYS = st.sampled_from(
    [*Config.model_fields, "type", "manifest", "simulate", "where", "labels", "columns", "test", "split", "k", "min",
     "of", "folds", "mode", "pairs", "beta", "range", "file", "C", "patients", "path"]
)  # fmt: skip
WORDS = st.sampled_from(
    ["lbp", "eltp", "brief", "union", "table", "svm", "kfold", "none", "celiac", "~", "~nobody/x", "\0", "nan"]
)
VALUES = st.recursive(
    WORDS | st.none() | st.integers() | st.floats() | st.text(max_size=3),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=3),
    max_leaves=8,
)
TEXTS = st.text(max_size=30) | st.dictionaries(KEYS, VALUES, max_size=2).map(
    lambda fields: yaml.safe_dump({"dataset": {"manifest": "m.csv"}, **fields})
)
SETTINGS = st.tuples(st.lists(KEYS | st.just("0"), min_size=1, max_size=3).map(".".join), VALUES.map(json.dumps)).map(
    "=".join
)


@given(TEXTS, st.lists(SETTINGS, max_size=2))
@settings(max_examples=600)
def test_any_config_gives_options_or_a_user_error(load, text, changes):
    try:
        assert isinstance(load(text, *changes), Config)
    except UserError as error:
        assert "my.yaml" in str(error) or "--set" in str(error)


def test_set_reaches_into_a_list_that_is_one_item_or_left_out():
    settings = ["operators.0.scales=[1]", "classifier.0.penalty=5"]
    config = load_config({"dataset": {"simulate": "celiac"}, "operators": "lbp"}, Overrides(settings=settings))
    assert config.operators[0].scales == (1,) and config.classifier[0].penalty == (5,)
    with pytest.raises(UserError, match="Set the whole list"):
        load_config({"dataset": {"simulate": "celiac"}}, Overrides(settings=["protocols.0.mode=outer"]))


def test_setting_one_key_leaves_the_rest_of_its_section_as_it_was():
    def changed(setting, **fields):
        return load_config({"dataset": {"simulate": "celiac"}, **fields}, Overrides(settings=[setting]))

    criterion = "selection.criterion=accuracy"
    assert changed(criterion, classifier="knn").selection.type == "sfs"
    assert changed(criterion, classifier="svm").selection.type == "none"
    assert changed(criterion, selection="none").selection.type == "none"
    assert not changed("statistics.controls=true", statistics="none").statistics.intervals
    with pytest.raises(UserError, match="type: sfs"):
        changed(criterion, classifier=["knn", "svm"])
