import json
import random

import pytest

from filterd.config.learning import ModelSettings
from filterd.mail import parse
from filterd.model import Model
from filterd.training.retrain import Sample, propose
from tests.support.corpus import CASINO, GARDEN, PILLS, STARTER, about, mail, samples, site_model

SETTINGS = ModelSettings()


def proposal(given, live=STARTER, settings=SETTINGS, **options):
    return propose(iter(given), live, STARTER, settings, **options)


def flags(model, data):
    return model.assess(parse(data)).points >= 5


def third_flipped(given):
    flipped = set(random.Random(1).sample(range(len(given)), len(given) // 3))
    return [sample._replace(spam=sample.spam != (n in flipped)) for n, sample in enumerate(given)]


@pytest.mark.parametrize("given", [[], samples(10)[1::2], samples(39)])
def test_too_little_of_either_class_leaves_the_starter(given):
    result = proposal(given)
    assert not result.promote and result.model is None
    assert "needs 20 ham and 20 spam" in result.reason


def test_a_first_model_learns_and_describes_itself():
    model = site_model()
    assert [flags(model, sample.data) for sample in samples(20, start=500)] == [False, True] * 10
    assert (model.info["ham"], model.info["spam"], model.info["trained_through"]) == (60, 60, 119)
    assert model.info["validation"]["cost"] == 0
    assert model.rule_points["PHONE_NUMBER"] == 0


def test_narrow_feedback_does_not_condemn_other_kinds_of_mail():
    receipt = mail(
        '<p>Thank you for your order. Your bonus points are on your account. <a href="https://example.net/o">View</a>',
        "Your receipt",
        "Example <orders@example.net>",
        "Content-Type: text/html\n",
    )
    assert not flags(site_model(), receipt) and not flags(site_model(), mail())


def test_a_new_wave_is_compared_on_unseen_mail_and_then_learned_whole():
    wave = samples(40, start=120, spam_topic=PILLS)[1::2]
    assert not flags(site_model(), about(PILLS, 900))
    result = proposal(samples(120) + wave, site_model())
    assert result.promote
    assert (result.live_figures["spam"], result.live_figures["fn"], result.candidate_figures["fn"]) == (10, 10, 0)
    assert json.loads(json.dumps(result.info))["spam"] == 80
    assert flags(Model(result.model), about(PILLS, 900))


def test_a_single_new_report_is_enough_to_retrain():
    assert proposal(samples(121), site_model()).promote


def test_a_candidate_that_is_worse_on_recent_feedback_is_declined():
    misled = [Sample(about(PILLS, n), n < 10, 120 + n) for n in range(11)]
    result = proposal(samples(120) + misled, site_model())
    assert not result.promote and "recent" in result.reason
    assert (result.live_figures["fp"], result.candidate_figures["fp"]) == (0, 1)


@pytest.mark.parametrize(("kept", "new"), [(0, 120), (120, 120), (120, 60)])
def test_a_third_of_labels_flipped_is_declined(kept, new):
    result = proposal(samples(kept) + third_flipped(samples(new, start=kept)), site_model() if kept else STARTER)
    assert not result.promote and result.model is None


def test_a_few_flipped_labels_do_no_harm():
    model = Model(proposal(samples(120) + third_flipped(samples(24, start=120)), site_model(), force=True).model)
    assert [flags(model, sample.data) for sample in samples(60, start=500)] == [False, True] * 30


def test_force_overrides_the_figures_but_not_a_missing_class():
    result = proposal(third_flipped(samples(60)), force=True)
    assert result.promote and result.reason.startswith("forced") and Model(result.model).site
    assert not proposal(samples(60)[::2], force=True).promote


def test_the_least_that_can_be_forced_trains_even_if_all_alike():
    result = proposal([Sample(mail(), n < 3, n) for n in range(6)], force=True)
    assert not flags(Model(result.model), mail())


def test_a_dry_run_makes_no_model():
    result = proposal(samples(40), dry_run=True)
    assert result.promote and result.model is None


def test_nothing_new_is_declined_but_forgetting_and_new_settings_take_effect():
    assert "nothing has changed" in proposal(samples(120), site_model()).reason
    assert proposal(samples(120)[2:], site_model()).info["ham"] == 59
    assert proposal(samples(120), site_model(), ModelSettings(members=["svm"])).info["members"] == ["svm"]


def test_the_latest_label_wins():
    given = samples(120)
    rescued = given.pop(1)._replace(spam=False, sequence=120)
    result = proposal([*given, rescued], site_model())
    assert result.promote and not flags(Model(result.model), rescued.data)


def test_the_phone_weight_is_learned_from_what_the_model_cannot_tell():
    def with_number(n, topic):
        return about(topic, n) + b" " * 6000 + b"Call 020 7946 0123\n" + b" " * 2000

    given = samples(100) + [Sample(with_number(n, GARDEN), True, 100 + n) for n in range(100, 108)]
    given += [Sample(about(CASINO, 200), True, 300)]
    assert Model(proposal(given, force=True).model).rule_points["PHONE_NUMBER"] > 0
