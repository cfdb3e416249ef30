"""The deployment guides show the very files that the integration tests run."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
GUIDES = sorted((ROOT / "docs/guides").glob("*.md"))
REFERENCE = [ROOT / "docs" / f"{name}.md" for name in ("postfix", "milter", "spamd", "dovecot", "installing")]


@pytest.mark.parametrize("page", GUIDES + REFERENCE, ids=lambda page: page.name)
def test_a_page_shows_the_files_as_they_are(page):
    text = page.read_text()
    shown = dict(re.findall(r"\[(deploy/\S+)\]\(\S+\):\n\n```\w+\n(.*?)```", text, re.DOTALL))
    named = re.findall(r"\b(?:deploy|examples)/[\w./-]+", text)
    assert shown == {name: (ROOT / name).read_text() for name in shown}
    assert named and [name for name in named if not (ROOT / name).exists()] == []
