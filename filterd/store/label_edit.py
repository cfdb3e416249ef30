"""Changing the labels of a few samples, and saving all that follows from them."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from sqlalchemy import delete, func, select

from filterd.config.feedback import SEVERAL_USERS
from filterd.store import junked, sender_domains, senders
from filterd.store.changes import Kind, Log, look_up
from filterd.store.database import batches, upsert
from filterd.store.reach import Reach, Support, site_label
from filterd.store.tables import as_key, labels, sample_data, samples

Row = dict[str, Any]


class Labelled(NamedTuple):
    id: str  # the message's fingerprint
    deflated: bytes  # empty if it is reported from the history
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
    proven_domain: str = ""
    about_sender: bool = False  # it junks the author for the reporter or, as ham, ends that
    support: Support = Support()
    filterd_id: str = ""
    domain: str = ""  # whose mail it was
    blamed: Sequence[str] = ()  # the reasons that were behind a mistake


_KEPT_AS_GIVEN = ("reporter", "spam", "via", "author", "proven_domain", "about_sender", "filterd_id", "domain")


def report_key(label: Mapping[str, Any]) -> str:
    return f"{'spam' if label['spam'] else 'ham'} {label['sample_id']} {label['reporter']}"


class LabelEdit:
    def __init__(self, log: Log, ids: Collection[str]) -> None:
        self._log = log
        self.before: dict[str, Row] = {}
        self._samples: dict[str, Row] = {}
        self._labels: defaultdict[str, dict[str, Row]] = defaultdict(dict)
        self._labels_before: defaultdict[str, list[Row]] = defaultdict(list)
        self._touched: set[str] = set()
        self._changed_labels: list[Row] = []
        self._load(ids)

    def _load(self, ids: Collection[str]) -> None:
        for row in self._log.connection.execute(select(samples).where(samples.c.id.in_(ids))).mappings():
            self.before[row["id"]], self._samples[row["id"]] = dict(row), dict(row)
        for row in self._log.connection.execute(select(labels).where(labels.c.sample_id.in_(ids))).mappings():
            self._labels[row["sample_id"]][row["reporter"]] = dict(row)
            self._labels_before[row["sample_id"]].append(dict(row))

    def label(self, item: Labelled, now: float) -> bool:
        own = self._labels[item.id].get(item.reporter)
        latest = max(self._labels[item.id].values(), key=lambda label: label["sequence"], default=None)
        contrary = latest if latest and latest["spam"] != item.spam else None
        if own and own["spam"] == item.spam and (item.filed or not contrary):
            if item.filed and own["via"] != item.via:
                own["via"] = item.via  # the folder now bears the report out, so leaving that folder takes it back
                self._touch(own)
            elif item.about_sender and not item.filed and not own["about_sender"]:  # said outright, at last
                own |= {"about_sender": True, "labelled_at": now}
                self._touch(own)
            return False
        # Nor does one user's copy, lying where it was delivered, undo what another user did.
        if contrary and item.yields_to and (contrary["via"] in item.yields_to or not (own or item.mistake)):
            return False
        self.withdraw(item.id, item.reporter)
        label = {name: getattr(item, name) for name in _KEPT_AS_GIVEN}
        label["blamed"] = ",".join(item.blamed) if item.mistake else None
        label |= {"sample_id": item.id, "labelled_at": now, "sequence": self._log.next_sequence()}
        self._labels[item.id][item.reporter] = label
        self.weigh(item.id, item.reporter, item.support)
        new = {"id": item.id, "size": len(item.deflated), "counted": list(item.counted), "corrected": False}
        self._samples.setdefault(item.id, new)["corrected"] |= item.mistake
        when = 0.0 if item.unmoved else now  # among near copies the latest label wins, and this one must not
        value = [item.reporter, item.spam, when, item.support.alone == Reach.SITE]
        self._log.publish(Kind.REPORT, report_key(label), value, item.signature)
        return True

    def weigh(self, id: str, reporter: str, support: Support) -> None:
        if label := self._labels[id].get(reporter):
            label |= {"reach_alone": int(support.alone), "reach_together": int(support.together)}
            self._touch(label)

    def withdraw(self, id: str, reporter: str | None) -> bool:
        chosen = [label for label in self._labels[id].values() if reporter in (None, label["reporter"])]
        for label in chosen:
            del self._labels[id][label["reporter"]]
            self._log.retract(Kind.REPORT, report_key(label))
            self._touch(label)
        return bool(chosen)

    def _touch(self, label: Row) -> None:
        self._touched.add(label["sample_id"])
        self._changed_labels.append(label)

    def save(self) -> None:
        connection = self._log.connection
        authors = {
            label["author"]
            for id in self._touched
            for label in (*self._labels_before[id], *self._labels[id].values())
            if label["spam"]
        }
        was_much_reported = self._much_reported(authors)
        connection.execute(delete(labels).where(labels.c.sample_id.in_(self._touched & self.before.keys())))
        upsert(connection, labels, [label for id in self._touched for label in self._labels[id].values()])
        much_reported = self._much_reported(authors)
        self._save_samples(self._touched, much_reported)
        # The third user's report lends its support to the earlier ones, and its withdrawal takes that back.
        others = select(labels.c.sample_id).where(labels.c.author.in_(much_reported ^ was_much_reported), labels.c.spam)
        for ids in batches(set(connection.scalars(others)) - self._touched):
            self._load([id for id in ids if id not in self.before])
            self._save_samples(ids, much_reported)
        senders.review(self._log, authors)
        junked.review(
            self._log, {(label["reporter"], label["author"]) for label in self._changed_labels if label["about_sender"]}
        )

    def _much_reported(self, authors: set[str]) -> set[str]:
        reports = select(labels.c.author).where(
            labels.c.author.in_(authors - {""}), labels.c.spam, labels.c.reporter != ""
        )
        query = reports.group_by(labels.c.author).having(func.count(labels.c.reporter.distinct()) >= SEVERAL_USERS)
        return set(self._log.connection.scalars(query))

    def _save_samples(self, ids: Collection[str], much_reported: set[str]) -> None:
        after: dict[str, Row] = {}
        counts, reported = Counter[tuple[str, bool]](), Counter[str]()
        for id in ids:
            before, given = self.before.get(id), self._labels[id].values()
            if before:
                counts.subtract(_counted(before, self._labels_before[id]))
                reported.subtract(_reported_domains(self._labels_before[id]))
            if given:
                spam, reach, backer = site_label(given, much_reported)
                # The sequence tells a retrain which labels the live model has seen, so agreement keeps it.
                if not before:
                    sequence = max(label["sequence"] for label in given)
                elif (before["spam"], bool(before["reach"])) == (spam, bool(reach)):
                    sequence = before["sequence"]
                else:
                    sequence = self._log.next_sequence()
                after[id] = self._samples[id] | {
                    "spam": spam,
                    "reach": int(reach),
                    "backer": backer,
                    "sequence": sequence,
                }
                after[id]["labelled_at"] = max(label["labelled_at"] for label in given)
                counts.update(_counted(after[id], given))
                reported.update(_reported_domains(given))
        upsert(self._log.connection, samples, list(after.values()))
        for table in (samples, sample_data):
            self._log.connection.execute(delete(table).where(table.c.id.in_(set(ids) - after.keys())))
        self._recount(counts)
        sender_domains.add_counts(self._log, {name: {"reported": step} for name, step in reported.items() if step})

    def _recount(self, steps: Counter[tuple[str, bool]]) -> None:
        keys = {key for (key, _), step in steps.items() if step}
        stored = look_up(self._log.connection, Kind.COUNT, keys)
        for key in keys:
            spam, ham = stored.get(key, (0, 0))
            if any(counts := [spam + steps[key, True], ham + steps[key, False]]):
                self._log.publish(Kind.COUNT, key, counts)
            else:
                self._log.retract(Kind.COUNT, key)


def _counted(sample: Row, given: Collection[Row]) -> Iterator[tuple[str, bool]]:
    """A sample counts once for the site, if it reaches that far. A label that the site does not count is its user's."""
    for_site = sample["reach"] == Reach.SITE
    owners = [("", sample["spam"])] if for_site else []
    for label in given:
        if (
            label["reporter"]
            and label["reach_alone"] is not None
            and not (for_site and label["spam"] == sample["spam"])
        ):
            owners.append((f"{label['reporter']} ", label["spam"]))
    return ((as_key(owner + key), spam) for owner, spam in owners for key in sample["counted"])


def _reported_domains(given: Collection[Row]) -> list[str]:
    return [label["proven_domain"] for label in given if label["spam"] and label["proven_domain"]]
