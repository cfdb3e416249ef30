"""Listeners and next hops. Nothing here knows about spam: a handler decides what becomes of each message."""

from filterd.smtp.census import Census, Seat
from filterd.smtp.content import pieces
from filterd.smtp.hops import send
from filterd.smtp.incoming import Handler, Incoming
from filterd.smtp.ledger import Ledger
from filterd.smtp.observer import Observer
from filterd.smtp.replies import Cause, Reply, Result
from filterd.smtp.server import Server
from filterd.smtp.sockets import ListenError, bind
from filterd.smtp.tls import check_tls

__all__ = [
    "Cause",
    "Census",
    "Handler",
    "Incoming",
    "Ledger",
    "ListenError",
    "Observer",
    "Reply",
    "Result",
    "Seat",
    "Server",
    "bind",
    "check_tls",
    "pieces",
    "send",
]
