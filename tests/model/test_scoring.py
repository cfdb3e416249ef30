import random
import subprocess
import sys

import pytest

from filterd.config.learning import ModelSettings
from filterd.mail import parse
from filterd.model import Model
from filterd.model.combine import FAMILIAR, Blend, Combiner
from filterd.model.combine import STARTER as STARTER_OPINION
from filterd.model.scoring import FLAG_ODDS
from filterd.shipped import STARTER_MODEL
from filterd.training.retrain import Sample, propose
from tests.support.corpus import CASINO, GARDEN, PILLS, STARTER, about, mail, prose, samples, site_model

SCAM = mail(
    "Dear friend, I am a barrister and my late client left ten million dollars in a bank. I need your urgent "
    "assistance to transfer this fund to your country as next of kin. Reply with your full name and address.",
    subject="URGENT BUSINESS PROPOSAL",
    sender='"Mr_Barrister"<xkqvbtr77@example.net>',
    extra="To: undisclosed-recipients:;\nX-Mailer: Microsoft Outlook Express 6\nDate: yesterday\n",
)
CHATTER = "I think the patch works, but it seems that the older version had the same problem when I ran it. " * 80


def points(model, data):
    return model.assess(parse(data)).points


@pytest.mark.parametrize(
    "data",
    [
        b"",
        b"Subject: test\n\nhello\n",
        mail(),
        mail(""),
        mail("Could you ring me on 020 7946 0123 about the money for the trip?", "Question"),
        mail("Your invoice for March is attached. Payment is due in 30 days. Thank you!", "Invoice 1041"),
        mail(
            "CAUTION: This email came from an external source. Do not click links or open attachments. Dear Sir or "
            "Madam, we will work on your line tonight. Kindly contact our service desk with any questions.",
            "PLANNED MAINTENANCE: CHG004217",
            "<noc@northstream.example>",
            "To: undisclosed-recipients:;\n",
        ),
        mail("Kommst du heute Abend mit ins Kino? Ich hole dich ab.", "Heute Abend"),
        mail("明天下午三点在图书馆见面，可以吗？", "明天见"),
        mail("550 5.1.1 <x@example.com>: no such user", "Undelivered Mail", "MAILER-DAEMON@example.net"),
    ],
)
def test_the_starter_leaves_ordinary_mail_alone(data):
    assert points(STARTER, data) + STARTER.rule_points["PHONE_NUMBER"] < 5


def test_the_starter_flags_a_scam_but_is_never_certain():
    assert 7 < points(STARTER, SCAM) <= 8
    assert points(STARTER, SCAM + prose(GARDEN, 1, 3000).encode()) > 5


def test_the_starter_is_small_and_holds_no_words():
    data = STARTER_MODEL.read_bytes().lower()
    assert len(data) < 15_000_000
    assert not any(word in data for word in (b"million", b"password", b"example", b"@gmail"))


def test_the_starter_flagged_little_of_the_ham_it_was_not_trained_on():
    assert STARTER.version == "starter" and STARTER.info["validation"]["fp_rate"] < 0.01


def test_five_points_is_ten_to_one():
    model = site_model()
    for share in range(0, 61, 3):
        message = parse(mail(f"{prose(CASINO, 1, share)} {prose(GARDEN, 1, 60 - share)}"))
        assert (model.assess(message).points >= 5) == (model.odds(model.starter.features(message)) >= FLAG_ODDS)


@pytest.mark.parametrize("layout", ["{spam} {padding}", "{padding} {spam}", "{padding} {spam} {padding}"])
def test_padding_does_not_hide_spam(layout):
    text = layout.format(spam=prose(CASINO, 500), padding=prose(GARDEN, 500, 2000))
    assert points(site_model(), about(CASINO, 500, text)) >= 5


@pytest.mark.parametrize("layout", ["{spam} {padding}", "{padding} {spam}", "{padding} {spam} {padding}"])
def test_padding_does_not_hide_a_scam_from_the_starter(layout):
    def scam(text):
        return parse(mail(text, "Proposal", '"Ben Cole" <office@example.net>', "To: undisclosed-recipients:;\n"))

    letter = f"{parse(SCAM).text} " * 5
    assert STARTER.assess(scam(letter)).points >= 5
    assert STARTER.assess(scam(layout.format(spam=letter, padding=CHATTER))).points >= 5


@pytest.mark.parametrize("seed", range(5))
def test_random_words_after_a_short_spam_or_among_its_words_do_not_hide_it(seed):
    spam, padding = prose(CASINO, 500 + seed, 20).split(), prose(GARDEN, seed, 30).split()
    for words in (spam + padding, random.Random(seed).sample(spam + padding, 50)):
        assert points(site_model(600), about(CASINO, 500 + seed, " ".join(words))) >= 5


def test_a_lure_earns_nothing_by_linking_to_its_own_throw_away_domain():
    lure = mail(
        "Your mailbox is almost full and new messages are on hold. Verify your password within 24 hours or your "
        "account will be closed: https://quota-desk.example/verify",
        "Action required: mailbox full",
        '"Webmail Administrator" <admin@quota-desk.example>',
    )
    assert points(STARTER, lure) >= 5


def test_a_site_that_has_had_only_spam_in_a_language_leaves_its_notices_alone():
    offers = "今だけ 無料 当選 賞金 出会い 副業 簡単 高収入 限定 いますぐ 登録 してください お客様 の は を です ます"
    junk = [Sample(mail(prose(offers, n), "当選のお知らせ", f"<a{n}@j{n}.example>"), True, 200 + n) for n in range(60)]
    model = Model(propose(samples(120) + junk, STARTER, STARTER, ModelSettings()).model)
    assert points(model, mail(prose(offers, 99), "当選のお知らせ", "<b@k.example>")) >= 5
    for subject, text in [
        ("来週の会議について", "お世話になっております。来週の会議の資料を添付しますので、ご確認をお願いいたします。"),
        ("共有フォルダのお知らせ", "新しいフォルダがあなたと共有されました。内容は設定画面から確認できます。"),
    ]:
        assert points(model, mail(text, subject, "<office@firm.example>")) < 5


@pytest.mark.parametrize(
    ("site", "familiar", "odds"), [(9, 0.3, 9), (9, 0.15, 3), (9, 0, 1), (-7, 0.6, -7), (-7, 0.3, -1)]
)
def test_a_site_defers_to_the_starter_as_far_as_a_message_is_new_to_it(site, familiar, odds):
    stack = Combiner("stack", 2, {}, Blend({"svm": 1}, 0), None, (0.6, 0.3))
    assert stack.odds({"svm": site, STARTER_OPINION: 1, FAMILIAR: familiar}) == pytest.approx(odds)


def test_a_site_still_catches_a_kind_of_spam_that_it_was_never_taught():
    assert points(site_model(), SCAM) >= 5


def test_feedback_can_overrule_the_starter():
    def circular(n):
        return mail(
            prose(PILLS, n),
            "CLINIC NEWS",
            "Sam <sam77@clinic.xyz>",
            "To: undisclosed-recipients:;\nDate: today\nX-Priority: 1\n",
        )

    assert points(STARTER, circular(9)) > 6.5
    wanted = [Sample(circular(n), False, 1000 + n) for n in range(3)]
    model = Model(propose(samples(120) + wanted, STARTER, STARTER, ModelSettings()).model)
    assert points(model, circular(9)) < 5


def test_the_explanation_names_members_words_and_traits():
    message = parse(about(CASINO, 500))
    points, detail = site_model().assess(message, explain=True)
    parts = dict(part.split(": ", 1) for part in detail.split(". "))
    assert [opinion.split()[0] for opinion in parts["Chance of spam"].split(", ")] == ["logistic", "svm", "starter"]
    assert any(f'"{word}"' in parts["Spammy words"] for word in CASINO.split())
    assert site_model().assess(message) == (points, "Reassuring: it is from a subdomain, as firms' mail often is.")


def test_the_explanation_is_in_a_postmasters_words():
    detail = STARTER.assess(parse(mail(subject="READ THIS", sender='"PayPal.com" <a@example.com>')), True).detail
    assert "the name says PayPal, but the sender is not PayPal's" in detail


@pytest.mark.parametrize(
    ("method", "opinions", "odds"),
    [("vote", [9, 3, -4], 3), ("vote", [9, 8, -1, -4], -1), ("any", [-9, 3, -4], 3)],
)
def test_vote_and_any(method, opinions, odds):
    named = {str(n): opinion for n, opinion in enumerate(opinions)}
    alone = {name: Blend({name: 1}, 0) for name in named}
    assert Combiner(method, 2, alone, Blend({}, 0), None).odds(named) == odds


def test_slow_members_are_asked_only_when_the_quick_ones_are_unsure():
    stack = Combiner("stack", 2, {}, Blend({"svm": 1, "mlp": 1}, 0), Blend({"svm": 1}, 0))
    assert [stack.odds({"svm": -9}), stack.odds({"svm": 9}), stack.odds({"svm": 1, "mlp": 5})] == [-9, 9, 6]


def test_scoring_imports_no_training_libraries():
    code = (
        "import sys, filterd.mail, filterd.model;"
        "filterd.model.load_model(sys.argv[1]).assess(filterd.mail.parse(b'hello'), True);"
        "print({'sklearn', 'scipy', 'pandas'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code, STARTER_MODEL], text=True) == "set()\n"
