"""Rules and policy with a model of fixed opinion, and facts taught the way that the store teaches them."""

import random
from itertools import count
from types import SimpleNamespace

from filterd.config import parse_config
from filterd.mail import AuthResults, Envelope, parse
from filterd.policy.decision import decide
from filterd.policy.findings import Findings
from filterd.rules import load_rules
from filterd.rules.context import build_context
from filterd.rules.correspondence import correspondence
from filterd.rules.facts import Facts
from filterd.rules.learned_facts import facts_to_learn
from filterd.rules.whitelist import sender_key

NOW, DAY = 1_800_000_000.0, 86400
USER, STRANGER = "user@example.org", "stranger@example.net"
UNPROVEN = AuthResults()


def mail(body="See you at ten.", sender=STRANGER, extra="", subject="Hello", to=USER):
    return parse(f"{extra}From: {sender}\nTo: {to}\nSubject: {subject}\n\n{body}\n".encode())


def html(body, **named):
    return mail(body, **named | {"extra": named.get("extra", "") + "Content-Type: text/html; charset=utf-8\n"})


def prose(seed, words=120):
    """Text that shares nothing with that of another seed."""
    chance = random.Random(seed)
    return " ".join("".join(chance.choices("abcdefghilmnoprstu", k=chance.randint(3, 8))) for _ in range(words))


def signed_by(*domains):
    return AuthResults(dkim_domains=frozenset(domains), checked=True)


def names(verdict):
    return [reason.name for reason in verdict.reasons[1:]]


class Bench:
    def __init__(self, folder, files=None, **settings):
        self.folder = folder / "rules"
        self.folder.mkdir(exist_ok=True)
        for name, content in (files or {}).items():
            (self.folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        self.config = parse_config({"rules_dir": "rules", **settings}, folder)
        self.rules = load_rules(self.config)
        self.facts = Facts()
        self._clock = count()

    def decisions(
        self, message, proof=UNPROVEN, *, model=0.0, to=(USER,), sender=STRANGER, client="", now=NOW, content=b""
    ):
        opinion = SimpleNamespace(points=model, detail="")
        fixed = SimpleNamespace(version="fixed", rule_points={"PHONE_NUMBER": 0.5}, assess=lambda *_, **__: opinion)
        context = build_context(message, Envelope(sender, tuple(to), client), proof, content)
        findings = Findings(context, "", "fixed", self.rules.apply(context, self.facts, fixed, now))
        return [decide(findings, recipient, self.config) for recipient in to or [""]]

    def judge(self, *given, **named):
        (decision,) = self.decisions(*given, **named)
        return decision

    def hits(self, *given, **named):
        return names(self.judge(*given, **named))

    def hits_for_each(self, *given, **named):
        return [names(decision) for decision in self.decisions(*given, **named)]

    def label(self, message, proof=UNPROVEN, *, spam=True, user="", times=1):
        taught = facts_to_learn(message, proof, self.config, user)
        for _ in range(times):
            when = next(self._clock)
            self.facts.reports.put(str(when), user, spam, when, taught.blob)
            for key in taught.counted:
                before = self.facts.counts.get(key, (0, 0))
                self.facts.counts[key] = (before[0] + spam, before[1] + (not spam))
        return str(when)

    def send(self, to, user=USER, message_id="<k3x9@example.org>", when=NOW, name="", extra="", **named):
        author = f'"{name}" <{user}>' if name else user
        message = mail(sender=author, to=", ".join(to), extra=f"Message-ID: {message_id}\n{extra}", **named)
        taught = correspondence(message, Envelope(user, tuple(to)), self.config)
        self.facts.senders.update({sender_key(*pair): when for pair in taught.pairs})
        self.facts.sent.update(dict.fromkeys(taught.sent + taught.own, when))
        for _, correspondent in taught.pairs:
            self.facts.correspondents.count(correspondent, 1)
        if taught.name:
            self.facts.colleagues.put(taught.name[0], taught.name[1:])
