import random
from hashlib import sha256

import pytest

from filterd.mail import AuthResults
from filterd.rules.learned_facts import facts_to_learn
from tests.support.judging import USER, Bench, mail, prose, signed_by

TEXT = prose(1)
REPORTED = mail(f"Dear Ann,\n{TEXT}\nhttps://one.example/a1", "x@one.example")
VARIANT = mail(f"Dear Robert,\n{TEXT.upper()}\nhttps://two.example/b2 ref 88123", "y@three.example")
SHOP, BY_SHOP = "orders@shop.example", signed_by("shop.example")
RECEIPT = mail(f"{TEXT}\nhttps://shop.example/orders 202-555-0143", SHOP)


@pytest.fixture
def bench(tmp_path):
    return Bench(tmp_path)


def test_a_report_catches_variants_until_it_is_dropped(bench):
    key = bench.label(REPORTED)
    assert bench.judge(VARIANT, model=-5, to=[]).spam
    assert bench.hits(mail(prose(2))) == []
    bench.facts.reports.drop(key)
    assert bench.hits(VARIANT) == []


def test_variants_with_a_word_in_thirty_changed_are_caught(bench):
    caught = 0
    for seed in range(200):
        words, chance = prose(seed).split(), random.Random(seed)
        bench.label(mail(" ".join(words)))
        for place in chance.sample(range(len(words)), 4):
            words[place] = "changed"
        caught += bench.hits(mail(" ".join(words))) == ["KNOWN_SPAM"]
    assert caught >= 194


def test_a_users_report_acts_for_that_user_and_three_users_for_the_site(bench):
    bench.label(REPORTED, user="User+x@example.org", times=3)
    assert bench.hits(VARIANT) == ["KNOWN_SPAM"]
    bench.label(REPORTED, user="b@example.org")
    assert bench.hits_for_each(VARIANT, to=[USER, "b@example.org", "d@example.org"]) == [["KNOWN_SPAM"]] * 2 + [[]]
    assert bench.hits(VARIANT, to=[]) == []
    bench.label(REPORTED, user="c@example.org")
    assert bench.hits(VARIANT, to=["d@example.org"]) == ["KNOWN_SPAM"]


def test_the_latest_label_wins_in_its_own_scope(bench):
    bench.label(REPORTED)
    bench.label(REPORTED, spam=False, user=USER)
    assert bench.hits(REPORTED) == ["KNOWN_HAM"]
    assert bench.hits_for_each(REPORTED, to=[USER, "b@example.org"]) == [["KNOWN_HAM"], ["KNOWN_SPAM"]]
    bench.label(REPORTED)
    assert bench.hits(REPORTED) == ["KNOWN_SPAM"]
    bench.label(REPORTED, spam=False)
    assert not bench.judge(REPORTED, model=12, to=[]).spam


def test_a_flood_of_one_users_reports_does_not_hide_anothers(bench):
    bench.label(REPORTED, user=USER)
    bench.label(REPORTED, user="b@example.org", times=500)
    assert bench.hits(VARIANT) == ["KNOWN_SPAM"]


def test_a_rescue_is_no_use_to_a_forger(bench):
    bench.label(RECEIPT, spam=False)
    assert "KNOWN_HAM" in bench.hits(RECEIPT)
    for forgery, proof in [
        (mail(RECEIPT.text, "other@shop.example"), BY_SHOP),
        (mail(f"{TEXT}\nhttps://evil.example/orders", SHOP), AuthResults()),
        (mail(f"{TEXT}\ncall 202-555-0199", SHOP), AuthResults()),
        (mail(RECEIPT.text, SHOP, "Reply-To: a@evil.example\n"), AuthResults()),
        (RECEIPT, AuthResults(dmarc_failed=True)),
    ]:
        assert "KNOWN_HAM" not in bench.hits(forgery, proof)


def test_a_rescued_sender_that_was_proven_must_be_proven_again(bench):
    bench.label(RECEIPT, BY_SHOP, spam=False)
    assert "KNOWN_HAM" in bench.hits(RECEIPT, BY_SHOP)
    assert "KNOWN_HAM" not in bench.hits(RECEIPT)


@pytest.mark.parametrize(
    ("sender", "proof"),
    [(SHOP, AuthResults()), ("a@sh0p.example", AuthResults()), ("a@sh0p.example", signed_by("sh0p.example"))],
)
def test_a_phishing_copy_does_not_condemn_the_proven_original(bench, sender, proof):
    copy = mail(f"{TEXT}\nhttps://evil.example/orders 202-555-0143", sender)
    bench.label(copy, proof, times=3)
    assert bench.hits(RECEIPT, BY_SHOP) == ["COPY_REPORTED", "PHONE_NUMBER"]
    assert bench.judge(copy, proof).spam


@pytest.mark.parametrize("user", ["", USER])
def test_a_copy_under_the_senders_own_address_does_not_condemn_the_unproven_original(bench, user):
    bench.label(copy := mail(f"{RECEIPT.text}\nhttps://evil.example/orders", SHOP), user=user)
    assert "COPY_REPORTED" in bench.hits(RECEIPT) and not bench.judge(RECEIPT).spam
    for again in (copy, mail(f"{RECEIPT.text}\nhttps://worse.example/orders", SHOP)):
        assert "KNOWN_SPAM" in bench.hits(again)


def test_a_copy_from_elsewhere_does_not_condemn_a_sender_labelled_ham(bench):
    bench.label(RECEIPT, spam=False)
    bench.label(copy := mail(f"{TEXT}\nhttps://evil.example/orders", "a@sh0p.example"))
    assert not bench.judge(RECEIPT).spam and bench.judge(copy).spam


@pytest.mark.parametrize("domain", ["throwaway.example", "gmail.com"])
def test_proving_an_unrelated_domain_does_not_shield_a_variant(bench, domain):
    bench.label(REPORTED)
    assert bench.hits(mail(REPORTED.text, f"a@{domain}"), signed_by(domain)) == ["KNOWN_SPAM"]


def test_spam_in_a_wanted_senders_template_does_not_condemn_the_template(bench):
    bench.label(mail(prose(5), SHOP), BY_SHOP, spam=False)
    bench.label(abuse := mail(f"{TEXT} {prose(3, 20)}", SHOP), BY_SHOP)
    assert bench.hits(mail(f"{TEXT} {prose(4, 20)}", SHOP), BY_SHOP) == []
    assert bench.hits(abuse, BY_SHOP) == ["KNOWN_SPAM"]


@pytest.mark.parametrize("body", ["", "Please see the attached file.", "ha " * 500, "1234 " * 500])
def test_short_and_empty_messages_match_nothing(bench, body):
    bench.label(mail(body))
    assert bench.hits(mail(body)) == []


def test_a_short_message_with_a_link_matches_only_its_exact_copies(bench):
    text = "Your parcel 1234 is waiting for you: https://{}"
    bench.label(mail(text.format("parcels.example/a")))
    assert bench.hits(mail(text.format("parcels.example/b").replace("1234", "99"), "b@example.com")) == ["KNOWN_SPAM"]
    assert bench.hits(mail(text.format("post.example/a"))) == []
    bench.label(shortened := mail(text.format("bit.ly/a")))
    assert bench.hits(shortened) == []


@pytest.mark.parametrize(("separator", "words"), [("\n-- \n", 2), ("\n" + "_" * 40 + "\n", 2), ("\n\n", 18)])
def test_a_shared_footer_is_not_a_match(bench, separator, words):
    bench.label(mail(prose(2, words) + separator + TEXT))
    assert all(bench.hits(mail(prose(seed, words) + separator + TEXT)) == [] for seed in range(3, 60))


@pytest.mark.parametrize("lead", ["\n> ", "\n-----Original Message-----\n"])
def test_asking_about_reported_spam_is_not_spam(bench, lead):
    bench.label(REPORTED)
    assert bench.hits(mail(f"Is this real?{lead}{TEXT}")) == []


def test_reported_backscatter_does_not_condemn_bounces(bench):
    bench.label(bounce := mail(TEXT, "MAILER-DAEMON@example.net"))
    assert bench.hits(bounce, sender="") == []
    assert bench.hits(bounce, sender="a@example.net") == ["KNOWN_SPAM"]


def test_blobs_of_another_version_are_passed_over(bench):
    blob = facts_to_learn(REPORTED, AuthResults(), bench.config).blob
    bench.facts.reports.put("k", "", True, 0, b"\x02" + blob[1:])
    assert bench.hits(REPORTED) == []


def test_stored_blobs_stay_valid(bench):
    """If this fails, stored reports no longer match: raise the version, and make them anew from the samples."""
    assert sha256(facts_to_learn(REPORTED, AuthResults(), bench.config).blob).hexdigest()[:16] == "8ff2ca5f330f4f03"
