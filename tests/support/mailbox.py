"""Made-up mail in two clearly different kinds, for tests that need something to learn."""

import random

from tests.support.wire import message

_COMMON = "the a we you our this that and for with about after before today soon please will can here now"
_TOPICS = {
    False: "rehearsal violin score tempo concert hall rota choir tuning encore stage tickets programme conductor cello",
    True: "jackpot bonus casino winner payout crypto wallet profit prize guaranteed cash lottery claim million spins",
}
_NEUTRAL = "garden roses hedge pond gate path spring budget water light soil seeds shed fence apple moss rake bench"


def prose(seed, topic=_NEUTRAL, lines=16):
    chance, words = random.Random(seed), f"{_COMMON} {topic}".split()
    return "".join(" ".join(chance.choices(words, k=10)) + ".\n" for _ in range(lines))


def sample(number, spam):
    subject = prose(f"subject {number}", _TOPICS[spam], 1)[:40].strip()
    body = prose(f"{number} {spam}", _TOPICS[spam], 6)
    return message(body, subject, f"sender{number}@example.net", headers=f"Message-ID: <{number}@example.net>\n")


def write_index(folder, numbers, flipped=lambda number: False):
    """Odd numbers are spam. Returns the index file."""
    folder.mkdir(parents=True)
    for number in numbers:
        (folder / f"{number}.eml").write_bytes(sample(number, bool(number % 2)))
    rows = [f"{'spam' if bool(number % 2) != flipped(number) else 'ham'} {number}.eml\n" for number in numbers]
    (folder / "index").write_text("".join(rows))
    return folder / "index"
