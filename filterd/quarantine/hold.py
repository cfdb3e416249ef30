"""Put a message in the quarantine, with all that its release will need."""

import time
from collections.abc import Mapping, Sequence

from filterd.delivery.content import pieces
from filterd.delivery.envelope import dump_envelope
from filterd.frontends.incoming import Incoming
from filterd.mail.message import summary
from filterd.policy.decision import Decision
from filterd.policy.findings import Findings
from filterd.store import Database, quarantine
from filterd.store.history_entry import LONGEST_NAME
from filterd.store.quarantine import Held, HeldCopy, owner_of


def hold(
    database: Database, mail: Incoming, findings: Findings, decisions: Mapping[int, Decision], forged_ids: Sequence[str]
) -> None:
    """`decisions` are by position, for the recipients whose copy is held."""
    own_results = [("Authentication-Results", findings.auth_header)] if findings.auth_header else []
    route = {
        "listener": str(mail.listener.url),
        "commands": dump_envelope(mail.sender, [mail.recipients[position] for position in decisions]).decode("latin-1"),
        "trace": [*own_results, ("Received", mail.received)],
        "forged": forged_ids,
    }
    message, copies = findings.message, []
    for position, decision in decisions.items():
        recipient = mail.recipients[position].address
        copies.append(
            HeldCopy(recipient, decision.score, decision.reasons, "" if mail.outgoing else owner_of(recipient))
        )
    held = Held(mail.id, time.time(), mail.sender.address, *summary(message), len(mail.content), route, copies)
    held = held._replace(author_name=message.author.name[:LONGEST_NAME])
    quarantine.hold(database, held, pieces(b"", mail.content), message.header("message-id"))
