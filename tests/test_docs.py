import re
from pathlib import Path
from typing import get_args, get_origin

import pytest
import yaml
from pydantic import BaseModel

from filterd.config import Config, parse_config

ROOT = Path(__file__).parent.parent
SUFFIXES = {tuple: "[]", dict: ".NAME"}
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md"), *ROOT.glob("models/*.md")])


def fields(section, prefix=""):
    for name, field in section.model_fields.items():
        kinds = (field.annotation, *get_args(field.annotation))
        inner = next((kind for kind in kinds if isinstance(kind, type) and issubclass(kind, BaseModel)), None)
        if inner:
            yield from fields(inner, f"{prefix}{name}{SUFFIXES.get(get_origin(field.annotation), '')}.")
        else:
            yield prefix + name, field


def test_the_reference_gives_every_key_with_its_default():
    rows = dict(re.findall(r"^\| `([\w.\[\]]+)` \| (.*?) ?\|", (ROOT / "docs/configuration.md").read_text(), re.M))
    del rows["SIGHUP"]
    schema = dict(fields(Config))
    assert rows.keys() == schema.keys()
    for key, field in schema.items():
        if not key.startswith("policies.") and not field.is_required() and not field.default_factory:
            default = list(field.default) if isinstance(field.default, tuple) else field.default
            assert yaml.safe_load(rows[key].strip("`")) == default, key


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_somewhere_and_sample_settings_are_valid(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]
    for block in re.findall(r"^```yaml\n(.*?)^```", page.read_text(), re.M | re.S):
        settings = yaml.safe_load(block)
        if isinstance(settings, dict) and settings.keys() & Config.model_fields.keys():
            assert parse_config(settings, ROOT)


def test_the_readme_lists_every_page():
    readme = (ROOT / "README.md").read_text()
    assert [page.name for page in ROOT.glob("docs/**/*.md") if f"({page.relative_to(ROOT)})" not in readme] == []
