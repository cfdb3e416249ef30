"""What is failing, for the top of the overview."""

import shutil
from collections import Counter
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from filterd.config.times import local_time
from filterd.scan.live import LiveScanner
from filterd.store.job_outcomes import read_outcomes
from filterd.training.rollback_hold import held_since

_LITTLE_ROOM = 2**30
_FAULTS = {
    "next_hop_failed": "the next hop did not answer as it should",
    "storage": "the store or the disk could not take them",
    "internal": "of a fault in filterd, which the log names",
}


class Trouble(NamedTuple):
    text: str
    link: str = ""


def find_troubles(live: LiveScanner, totals: Mapping[str, Counter[str]]) -> Iterator[Trouble]:
    for cause, reason in _FAULTS.items():
        if count := totals["deferred"][cause]:
            yield Trouble(f"Deliveries were put off because {reason} ({count:,}).", f"/mail?verdict={cause}")
    if count := totals["verdict"]["unjudged"]:
        yield Trouble(f"Mail went through unjudged ({count:,}). The log names the cause.", "/mail?verdict=unjudged")
    if count := totals["verdict"]["outgoing spam"]:
        yield Trouble(f"Users sent spam ({count:,}), so an account may be stolen.", "/mail?verdict=outgoing+spam")
    if count := totals["rule"]["DNS_FAILED"]:
        yield Trouble(f"DNS failed while mail was judged ({count:,}). Check the resolver.", "/mail?q=rule:DNS_FAILED")
    for complaint in filter(None, list(live.complaints.values())):
        yield Trouble(f"filterd is {complaint}.")
    for job, outcome in read_outcomes(live.database).items():
        if outcome.failed:
            yield Trouble(f"{job[0].upper()}{job[1:]} failed at {local_time(outcome.time)[:-3]}: {outcome.text}")
    if live.needs_rebuild:
        yield Trouble(f"The live model cannot be used, so {live.model.version} judges until it is rebuilt.", "/models")
    if rolled_back := held_since(live.database):
        yield Trouble(f"Retraining has stopped, since model {rolled_back} was rolled back.", "/models")
    if (free := shutil.disk_usage(live.config.state_dir).free) < _LITTLE_ROOM:
        yield Trouble(f"The disk of {live.config.state_dir} has only {free // 2**20:,} MiB free.")
