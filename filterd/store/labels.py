"""Who labelled which message how, and all that follows from it: samples, counts, reports and ended senders."""

import zlib
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from sqlalchemy import delete, select

from filterd.store import senders
from filterd.store.changes import Kind, Log, changing, look_up
from filterd.store.database import Database, upsert
from filterd.store.notes import read_note, write_note
from filterd.store.tables import as_key, facts, labels, sample_data, samples

# For each of spam and ham, so that importing a mailbox does not push out the users' spam reports.
REPORTS_IN_MEMORY = 10_000
TOTALS = "feedback totals"

Row = dict[str, Any]


class Labelled(NamedTuple):
    id: str  # the message's fingerprint
    deflated: bytes
    spam: bool
    reporter: str  # empty for the operator
    via: str
    author: str
    counted: Sequence[str]
    signature: bytes
    mistake: bool  # filterd had judged it the other way
    yields_to: Collection[str] = ()  # the ways in whose contrary label this one does not replace
    filed: bool = False  # it was read off a folder or a table, which may be read again
    unmoved: bool = False  # it lies where filterd's own verdict put it


def deflate(data: bytes) -> bytes:
    return zlib.compress(data, 1)


def record(database: Database, batch: Sequence[Labelled], now: float) -> list[Labelled]:
    """Store the labels, and return those that changed something."""
    with changing(database) as log:
        edit, changed = _Edit(log, {item.id for item in batch}), []
        for item in batch:
            if edit.label(item, now):
                changed.append(item)
        edit.save()
        new = {item.id: item.deflated for item in changed if item.id not in edit.before}
        upsert(log.connection, sample_data, [{"id": id, "deflated": data} for id, data in new.items()])
        _add_to_totals(log, changed)
    return changed


def forget(database: Database, ids: Collection[str], reporter: str | None = None) -> int:
    """Withdraw one reporter's labels, or everyone's. Returns how many of the messages had one."""
    with changing(database) as log:
        edit = _Edit(log, ids)
        count = sum(edit.withdraw(id, reporter) for id in set(ids))
        edit.save()
    return count


def retire_old_reports(database: Database) -> None:
    with changing(database) as log:
        for label in ("spam", "ham"):
            live = select(facts.c.key).where(facts.c.kind == Kind.REPORT, facts.c.value.is_not(None))
            newest_first = live.where(facts.c.key.startswith(label)).order_by(facts.c.sequence.desc())
            for key in log.connection.scalars(newest_first.offset(REPORTS_IN_MEMORY)).all():
                log.retract(Kind.REPORT, key)


def _report_key(label: Mapping[str, Any]) -> str:
    return f"{'spam' if label['spam'] else 'ham'} {label['sample_id']} {label['reporter']}"


def _add_to_totals(log: Log, changed: Iterable[Labelled]) -> None:
    totals = Counter[str](read_note(log.connection, TOTALS))
    for item in changed:
        totals[f"{'spam' if item.spam else 'ham'} {item.via}"] += 1
        totals["misses" if item.spam else "false positives"] += item.mistake
    write_note(log.connection, TOTALS, totals)


class _Edit:
    """The labels of a few samples, changed in memory and then saved with their consequences."""

    def __init__(self, log: Log, ids: Collection[str]) -> None:
        self._log = log
        stored = log.connection.execute(select(samples).where(samples.c.id.in_(ids))).mappings()
        self.before: dict[str, Row] = {row["id"]: dict(row) for row in stored}
        self._samples = dict(self.before)
        self._labels: defaultdict[str, dict[str, Row]] = defaultdict(dict)
        for row in log.connection.execute(select(labels).where(labels.c.sample_id.in_(ids))).mappings():
            self._labels[row["sample_id"]][row["reporter"]] = dict(row)
        self._touched: set[str] = set()
        self._authors: set[str] = set()

    def label(self, item: Labelled, now: float) -> bool:
        own, latest = self._labels[item.id].get(item.reporter), self._latest(item.id)
        contrary = latest if latest and latest["spam"] != item.spam else None
        if own and own["spam"] == item.spam and (item.filed or not contrary):
            if item.filed and own["via"] != item.via:
                own["via"] = item.via  # the folder now bears the report out, so leaving that folder takes it back
                self._touch(own)
            return False
        # Nor does one user's copy, lying where it was delivered, undo what another user did.
        if contrary and item.yields_to and (contrary["via"] in item.yields_to or not (own or item.mistake)):
            return False
        self.withdraw(item.id, item.reporter)
        label = {"sample_id": item.id, "reporter": item.reporter, "spam": item.spam, "via": item.via}
        label |= {"author": item.author, "labelled_at": now, "sequence": self._log.next_sequence()}
        self._labels[item.id][item.reporter] = label
        self._samples.setdefault(item.id, {"id": item.id, "size": len(item.deflated), "counted": list(item.counted)})
        when = 0.0 if item.unmoved else now  # among near copies the latest label wins, and this one must not
        self._log.publish(Kind.REPORT, _report_key(label), [item.reporter, item.spam, when], item.signature)
        self._touch(label)
        return True

    def withdraw(self, id: str, reporter: str | None) -> bool:
        chosen = [label for label in self._labels[id].values() if reporter in (None, label["reporter"])]
        for label in chosen:
            del self._labels[id][label["reporter"]]
            self._log.retract(Kind.REPORT, _report_key(label))
            self._touch(label)
        return bool(chosen)

    def save(self) -> None:
        connection, after = self._log.connection, {}
        for id in self._touched:
            if latest := self._latest(id):
                after[id] = self._samples[id] | {name: latest[name] for name in ("spam", "labelled_at", "sequence")}
                # The sequence tells a retrain which labels the live model has seen, so agreement keeps it.
                if id in self.before and self.before[id]["spam"] == latest["spam"]:
                    after[id]["sequence"] = self.before[id]["sequence"]
        connection.execute(delete(labels).where(labels.c.sample_id.in_(self._touched & self.before.keys())))
        upsert(connection, labels, [label for id in after for label in self._labels[id].values()])
        upsert(connection, samples, list(after.values()))
        for table in (samples, sample_data):
            connection.execute(delete(table).where(table.c.id.in_(self._touched - after.keys())))
        self._recount([self.before[id] for id in self._touched & self.before.keys()], after.values())
        senders.review(self._log, self._authors)

    def _latest(self, id: str) -> Row | None:
        return max(self._labels[id].values(), key=lambda label: label["sequence"], default=None)

    def _touch(self, label: Row) -> None:
        self._touched.add(label["sample_id"])
        if label["spam"]:
            self._authors.add(label["author"])

    def _recount(self, removed: Iterable[Row], added: Iterable[Row]) -> None:
        steps: defaultdict[str, list[int]] = defaultdict(lambda: [0, 0])
        for step, rows in ((-1, removed), (1, added)):
            for sample in rows:
                for key in sample["counted"]:
                    steps[as_key(key)][not sample["spam"]] += step
        stored = look_up(self._log.connection, Kind.COUNT, steps)
        for key, (spam_step, ham_step) in steps.items():
            spam, ham = stored.get(key, (0, 0))
            if any(counts := [spam + spam_step, ham + ham_step]):
                self._log.publish(Kind.COUNT, key, counts)
            else:
                self._log.retract(Kind.COUNT, key)
