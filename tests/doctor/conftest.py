import pytest

from filterd.doctor import mail_path
from filterd.doctor.checks import run_checks


@pytest.fixture
def examine(site):
    """Runs the checks on the site's present settings, and returns the results of those that are named."""

    def results(*checks, recipient="", via=None):
        site.command()
        return [each for each in run_checks(site.home / "config.yaml", recipient, via) if each.check in checks]

    return results


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr(mail_path, "HISTORY_SECONDS", 0.3)
