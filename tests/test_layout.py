import re

from tests.support import ROOT

LAYERS = [
    "images",
    "data",
    "simulated",
    "operators",
    "features",
    "classifiers",
    "validation",
    "stats",
    "config",
    "experiment",
    "models",
    "scaffold",
    "report",
    "papers",
]
LAYERS += ["api", "estimators", "cli", "__main__", "__init__"]


def layer(name):
    return LAYERS.index(name) if name in LAYERS else -1


def test_imports_point_one_way():
    package = ROOT / "texbench"
    imports = {
        (file.relative_to(package).parts[0].removesuffix(".py"), imported)
        for file in package.rglob("*.py")
        for imported in re.findall(r"(?:from|import) texbench\.(\w+)", file.read_text(encoding="utf-8"))
    }
    assert ("report", "experiment") in imports
    assert [(importer, imported) for importer, imported in imports if layer(imported) > layer(importer)] == []


def test_links_in_the_docs_lead_somewhere():
    for page in [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]:
        for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
            target = page.parent / file if file else page
            assert target.exists(), (page, file)
            if anchor:
                headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
                assert anchor in [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings], (
                    page,
                    anchor,
                )
