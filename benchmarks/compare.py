"""Train filterd and the Rspamd on PATH on some labelled mail, and measure both on the rest."""

import argparse
import contextlib
import tempfile
import time
from operator import itemgetter
from pathlib import Path

import numpy as np
from sklearn.metrics import roc_auc_score

from benchmarks.contenders import CONTENDERS
from benchmarks.harness import (
    cpu_seconds,
    describe_machine,
    isolate,
    labelled,
    load,
    memory_mb,
    on_the_wire,
    print_table,
)
from tests.support.wire import wait_for

_ROUNDS = 3
_SLOW_MS, _SLOW_SAMPLE = 20, 300  # a slow filter is timed on a sample


def lay_out(items, folder, by_label):
    """Write the messages as files, with an index. Returns their labels."""
    labels, rows = [], []
    for number, item in enumerate(items):
        label = "spam" if item.spam else "ham"
        path = folder / (label if by_label else "all") / f"{number:07}"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(item.data)
        labels.append(item.spam)
        rows.append(f"{label} {path}\n")
    (folder / "index").write_text("".join(rows))
    return np.array(labels)


def accuracy(spam, verdicts):
    scores, flagged = map(np.array, zip(*verdicts, strict=True))
    fp, fn = int((flagged & ~spam).sum()), int((~flagged & spam).sum())
    loss = 100 * (1 - roc_auc_score(spam, scores))
    return {"Ham flagged": fp, "Spam missed": fn, "Cost": 10 * fp + fn, "1-AUC %": f"{loss:.4f}"}


def is_idle(pids):
    """Rspamd goes on compiling its patterns long after it has begun to answer."""
    before = cpu_seconds(*pids)
    time.sleep(3)
    return cpu_seconds(*pids) - before < 0.3


def speed(contenders, messages):
    """They take turns, since a machine's speed drifts. In the first round, no filter has seen the mail before."""
    rounds, timed = {name: [] for name in contenders}, dict.fromkeys(contenders, messages)
    wait_for(lambda: is_idle([pid for each in contenders.values() for pid in each.pids]), 600)
    for _ in range(1 + _ROUNDS):
        for name, contender in contenders.items():
            rounds[name].append(figures := load(contender.connect, timed[name], contender.pids))
            if figures["CPU ms"] > _SLOW_MS:
                timed[name] = messages[:: max(len(messages) // _SLOW_SAMPLE, 1)]
    return {
        name: {"First pass, CPU ms": first["CPU ms"]} | sorted(later, key=itemgetter("CPU ms"))[_ROUNDS // 2]
        for name, (first, *later) in rounds.items()
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sources", nargs="+", help="labelled SOURCEs; every third message is learned")
    parser.add_argument("--test", nargs="+", help="measure on these, and learn all of the sources")
    parser.add_argument("--filters", nargs="+", choices=CONTENDERS, default=["filterd", "Rspamd"])
    arguments = parser.parse_args()
    isolate()
    train = labelled(*arguments.sources)
    if arguments.test:
        test = labelled(*arguments.test)
    else:
        train, test = train[::3], [item for number, item in enumerate(train) if number % 3]
    with tempfile.TemporaryDirectory() as scratch, contextlib.ExitStack() as running:
        home, contenders, rows = Path(scratch), {}, {}
        home.chmod(0o711)  # spamd gives up root
        lay_out(train, home / "train", by_label=True)
        spam = lay_out(test, home / "test", by_label=False)
        for name in arguments.filters:
            (home / name).mkdir()
            contender = running.enter_context(CONTENDERS[name](home / name, home / "train/ham", home / "train/spam"))
            contenders[contender.name] = contender
        for name, figures in speed(contenders, [on_the_wire(item.data) for item in test]).items():
            memory = "none kept" if name == "bogofilter" else round(memory_mb(*contenders[name].pids))
            rows[name] = figures | {"Memory MB": memory}
        verdicts = {name: accuracy(spam, each.verdicts(home / "test/all")) for name, each in contenders.items()}
    print(f"{len(train)} messages to train; {(~spam).sum()} ham and {spam.sum()} spam to test; {describe_machine()}\n")
    print_table("Filter", rows)
    print_table("Filter", verdicts)


if __name__ == "__main__":
    main()
