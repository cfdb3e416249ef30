"""From a message's bytes to findings. Every way in goes through here."""

import asyncio
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from filterd.auth.believed import believed_origin
from filterd.config import Config
from filterd.delivery.content import drop_pages
from filterd.mail import ClientKind, Envelope, Trust
from filterd.mail.extract import open_files
from filterd.mail.headers import Bytes
from filterd.mail.reading import read
from filterd.model import Model
from filterd.policy.decision import add_up
from filterd.policy.findings import Findings
from filterd.rules import RuleSet
from filterd.rules.context import build_context
from filterd.rules.facts import Facts
from filterd.rules.hits import Hit

if TYPE_CHECKING:
    from filterd.auth.verifier import Verifier

_CERTAIN = 10.0


@dataclass(frozen=True, slots=True)
class Scanner:
    config: Config
    rules: RuleSet
    model: Model
    facts: Facts
    verifier: "Verifier | None" = None

    async def scan(self, content: Bytes, envelope: Envelope, trust: Trust, *, explain: bool = False) -> Findings:
        reading = read(content)
        message = reading.message()
        drop_pages(content)
        auth, auth_header = believed_origin(message, envelope, self.config, trust), ""
        verifier = self.verifier if trust is not Trust.MAILBOX else None
        if verifier:
            auth, auth_header = await verifier.verify(content, message, envelope, auth)
            # The model reads these results where they will stand in the delivered message.
            message = message.with_header("authentication-results", auth_header)
        context = build_context(message, envelope, auth, content)
        hits = self.rules.apply(context, self.facts, self.model, time.time(), explain)
        if reading.files and not all(map(self._is_settled, hits, hits.values())):
            opened = await asyncio.wrap_future(open_files(reading.files))
            drop_pages(content)
            if opened:
                message = reading.with_opened(message, opened)
                if verifier:
                    hosts = [link.host for link in message.links if link.host not in context.link_hosts]
                    auth = await verifier.with_listings(auth, hosts)
                context = build_context(message, envelope, auth, content)
                hits = self.rules.apply(context, self.facts, self.model, time.time(), explain)
        return Findings(context, auth_header, self.model.version, hits)

    async def scan_outgoing(self, content: Bytes, envelope: Envelope) -> Findings:
        """For no recipient, so the hits are under the empty string. Nothing is looked up."""
        envelope = envelope._replace(recipients=(), client_kind=ClientKind.LOGGED_IN)
        return await replace(self, verifier=None).scan(content, envelope, Trust.RELAY)

    def _is_settled(self, user: str, hits: Sequence[Hit]) -> bool:
        """Whether the message is certainly spam and gets the user's harshest action, whatever its files hold."""
        actions = self.config.actions_for(user)
        return add_up(hits, actions, "").score >= max(_CERTAIN, actions.tag, actions.divert or 0, actions.reject or 0)
