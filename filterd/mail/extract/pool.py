"""The child processes, as their parent sees them. A request is a line of JSON and then the file; see `child`."""

import contextlib
import json
import queue
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor

from filterd.mail import limits
from filterd.mail.content import Content, content_from_json
from filterd.mail.file_types import Kind
from filterd.mail.mime import Part
from filterd.mail.parts import File, attachment

IDLE_SECONDS = 300  # after which a child ends, to give back its memory
_CHILDREN = 4  # with several, one slow file holds up no other message
_PATIENCE_SECONDS = 1  # before another child is started, at the cost of its memory; longer than it takes one to start
_WAITING_SECONDS = 20  # for a free child or for an answer, which take this long only on an overloaded machine
_PIECE = 256 * limits.KIB
_LONGEST_ANSWER = 8 * limits.MIB
_ORDER = {kind: number for number, kind in enumerate(Kind)}


class _Unread(Exception):
    """Its text says why."""


class _Child:
    def __init__(self) -> None:
        self._socket, theirs = socket.socketpair()
        with theirs:
            command = [sys.executable, "-P", "-m", "filterd.mail.extract.child"]
            self._process = subprocess.Popen(
                command,
                stdin=theirs.fileno(),
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                start_new_session=True,
            )
        self._socket.settimeout(_WAITING_SECONDS)
        self._answers = self._socket.makefile("rb")
        self._used, self.seconds = time.monotonic(), 0.0

    @property
    def is_usable(self) -> bool:
        return self._process.poll() is None and time.monotonic() - self._used < IDLE_SECONDS - _WAITING_SECONDS

    def read(self, file: File) -> Iterator[Content]:
        """Afterwards, `seconds` is the CPU time that it took."""
        self.seconds = limits.FILE_SECONDS
        try:
            self._send(file)
            while "content" in (answer := json.loads(self._answers.readline(_LONGEST_ANSWER))):
                yield content_from_json(answer["content"])
            self._used, self.seconds, problem = time.monotonic(), answer["seconds"], answer["problem"]
        except (OSError, ValueError, TypeError, KeyError) as error:
            self.end()
            timed_out = isinstance(error, TimeoutError) or self._process.returncode == -signal.SIGPROF
            problem = "it took too long" if timed_out else "its reader crashed"
        if problem:
            raise _Unread(problem)

    def _send(self, file: File) -> None:
        part = file.part
        self._socket.sendall(json.dumps([file.kind, part.encoding, part.end - part.start]).encode() + b"\n")
        for start in range(part.start, part.end, _PIECE):
            self._socket.sendall(part.data[start : min(start + _PIECE, part.end)])

    def end(self) -> None:
        self._process.kill()
        self._process.wait()
        self._answers.close()
        self._socket.close()


_threads = ThreadPoolExecutor(_CHILDREN, "extract")
_idle = queue.LifoQueue[_Child]()
_started = set[_Child]()


def open_files(files: Sequence[File]) -> Future[list[Content]]:
    """It never fails: a file that could not be read comes back as an attachment that says why."""
    if files:
        return _threads.submit(_open_all, sorted(files, key=lambda file: _ORDER[file.kind]), time.monotonic())
    nothing = Future[list[Content]]()
    nothing.set_result([])
    return nothing


def _open_all(files: list[File], asked: float) -> list[Content]:
    contents: list[Content] = []
    seconds, size = 0.0, 0
    for number, file in enumerate(files):
        part, child = file.part, None
        try:
            size += part.end - part.start
            if number >= limits.OPENED_FILES or size > limits.OPENED_BYTES or seconds > limits.ALL_FILES_SECONDS:
                raise _Unread("the message's files are too many or too large")
            if time.monotonic() - asked > _WAITING_SECONDS:
                raise _Unread("the machine is too busy")
            child = _take_child()
            contents.extend(_placed(content, part) for content in child.read(file))
        except _Unread as why:
            contents.append(Content(attachments=[attachment(part.name, part.content_type)._replace(unread=str(why))]))
        if child:
            seconds += child.seconds
            _idle.put(child)
    return contents


def _placed(content: Content, part: Part) -> Content:
    """The child is not told a file's name, and gives none where it speaks of the file itself."""
    own = attachment(part.name, part.content_type)
    named = [
        each if each.name else each._replace(name=own.name, content_type=own.content_type)
        for each in content.attachments
    ]
    return content._replace(attachments=named, forwarded=part.forwarded or content.forwarded)


def _take_child() -> _Child:
    with contextlib.suppress(queue.Empty):
        while not (child := _idle.get(timeout=_PATIENCE_SECONDS if _started else 0)).is_usable:
            child.end()
            _started.discard(child)
        return child
    try:
        _started.add(child := _Child())
    except OSError as error:
        raise _Unread(f"its reader could not be started: {error.strerror}") from None
    return child
