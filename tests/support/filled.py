"""Fills a store as a month of mail would."""

import itertools
import random
import time
from typing import NamedTuple

from filterd.store import history, history_index, labels, lists, quarantine
from filterd.store.database import batches
from filterd.store.history_entry import Entry
from filterd.store.label_edit import Labelled
from filterd.store.quarantine import Held, HeldCopy
from tests.support.wire import message

_SUSPICIOUS = "Suspicious: the sender's address looks machine-made; a link is hidden behind a shortener."
_REASSURING = "Reassuring: the sender's name matches the domain; it links to its sender's well-known site."
_RULES = [
    ("PHONE_NUMBER", 0.6, "the text has a telephone number"),
    ("DMARC_FAIL", 4.0, "it failed DMARC for a domain whose policy is reject"),
    ("LEARNED_DOMAIN", 3.0, "offers.example was in 4 spam reports and in no ham"),
    ("ESTABLISHED_SENDER", -1.5, "this domain has sent mail for months without a report"),
]


class Letter(NamedTuple):
    sender: str
    author: str
    name: str
    subject: str
    spam: bool


def entries(letters, count, days, domains, users, seed=1):
    """Oldest first, and busier by day than by night."""
    chance, now = random.Random(seed), time.time()
    ages = (days * 86400 * chance.random() for _ in itertools.count())
    busy = (now - age for age in ages if 7 <= time.localtime(now - age).tm_hour < 19 or chance.random() < 0.35)
    for when in sorted(itertools.islice(busy, count)):
        letter, user = chance.choice(letters), chance.randrange(len(users))
        reasons = [
            (
                "MODEL",
                chance.gauss(9, 2.2) if letter.spam else chance.gauss(-1, 1.9),
                _SUSPICIOUS if letter.spam else _REASSURING,
            )
        ]
        reasons += [rule for rule in _RULES if chance.random() < (0.1 if letter.spam == (rule[1] > 0) else 0.01)]
        score = sum(points for _, points, _ in reasons)
        action = "divert" if score >= 10 else "tag" if score >= 5 else "deliver"
        yield Entry(
            f"{int(when * 1000):011X}{chance.getrandbits(36):09X}",
            when,
            "192.0.2.7",
            letter.sender,
            f"{users[user]}@{domains[user % len(domains)]}",
            letter.author,
            letter.subject,
            "ham" if score < 5 else "spam",
            score,
            action,
            "starter",
            reasons,
            "250 2.0.0 Saved",
            author_name=letter.name,
            message_id=f"<{chance.getrandbits(96):x}@mail.example.net>",
            thresholds=(5, 10, None),
            diverted_to="quarantine" if action == "divert" else "",
            next_hop="" if action == "divert" else "lmtp://127.0.0.1:24",
            learnable=[letter.author, "", ["seen:example.net"], "A" * 380],
        )


def fill(database, given, held, reports):
    """The last `held` diverted messages are still held, and `reports` of the messages are reported, mostly as spam."""
    diverted, sampled, chance = [], [], random.Random(2)
    for batch in batches(given, 5000):
        history.append(database, batch)
        while history_index.index_batch(database):
            pass
        diverted = [*diverted, *(entry for entry in batch if entry.diverted_to)][-held:]
        sampled += chance.sample(batch, len(batch) // 10)
    for entry in diverted:
        content = message("A prize is waiting for you.\n", "Held", entry.author, entry.recipient)
        copy = HeldCopy(entry.recipient, entry.score, entry.reasons, entry.recipient)
        known = (entry.id, entry.time, entry.sender, entry.author, entry.subject, len(content))
        quarantine.hold(database, Held(*known, {}, [copy], entry.author_name), [content], entry.message_id)
    wrong = [entry for entry in sampled if entry.verdict == "ham" or chance.random() < 0.15]
    for batch in batches(sorted(chance.sample(wrong, min(reports, len(wrong)))), max(reports // 100, 1)):
        labels.record(database, list(map(_report, batch)), batch[-1].time)
    allowed = [lists.Listed(entry.recipient, entry.author, "allow", entry.time) for entry in sampled[: reports // 5]]
    lists.add_entries(database, allowed)


def _report(entry):
    data, spam = labels.deflate(message("Text.\n", entry.subject, entry.author)), entry.verdict == "ham"
    blamed = [name for name, points, _ in entry.reasons[1:] if (points < 0) == spam] or ["MODEL"]
    item = Labelled(entry.id, data, spam, entry.recipient, "imap", entry.author, (), b"", True)
    return item._replace(filterd_id=entry.id, domain=entry.recipient.partition("@")[2], blamed=blamed)
