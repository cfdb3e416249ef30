import asyncio
import contextlib
import errno
import mmap
import random
import tempfile
import tracemalloc

import pytest

from filterd.delivery.content import PIECE, pieces
from filterd.delivery.replies import Refusal
from filterd.frontends.smtp.data import DataDecoder
from filterd.frontends.spool import Spool, with_crlf
from tests.support.proxy import as_sent, pass_on
from tests.support.reference import decode_data
from tests.support.wire import EXTENSIONS, message, stuffed, wait_for

BOTH_WAYS = pytest.mark.parametrize("extensions", [EXTENSIONS, [*EXTENSIONS, "CHUNKING"]], ids=["DATA", "BDAT"])


def as_body(content):
    """Content without headers gets an empty line after ours."""
    return content if content.startswith(b"\r\n") else b"\r\n" + content


@pytest.mark.parametrize("seed", range(20))
def test_decoder_matches_the_reference_however_the_data_is_cut(seed):
    chance = random.Random(seed)
    for _ in range(300):
        words = chance.choices([b"\r", b"\n", b"\r\n", b".", b"\r\n.", b"x", b"\0"], k=chance.randrange(25))
        wire = b"".join(words) + b"\r\n.\r\nQUIT\r\n"
        decoder, text, position = DataDecoder(), b"", 0
        while decoder.rest is None:
            size = chance.choice([1, 1, 2, 3, 5, 100])
            text += decoder.feed(wire[position : position + size])
            position += size
        assert (text, decoder.rest + wire[position:]) == decode_data(wire)


@pytest.mark.parametrize(("odd", "mended"), [(b"\n", b"\r\n"), (b"\r", b" "), (b"\r\n", b"\r\n")])
@pytest.mark.parametrize(("before", "after"), [(0, 5000), (5000, 5000), (5000, 0)])
def test_one_odd_line_end_is_found_in_a_long_text(odd, mended, before, after):
    start, end = b"x\r\n" * before, b"x\r\n" * after
    assert with_crlf(start + odd + end) == start + mended + end


@BOTH_WAYS
@pytest.mark.parametrize("seed", range(3))
def test_any_crlf_content_arrives_unchanged(start, start_sink, extensions, seed):
    sink, chance = start_sink(extensions=extensions), random.Random(seed)
    client = start(next_hop=sink.url).connect()
    lines = [b".\r\n", b"..\r\n", b".x\r\n", b"\r\n", b"caf\xe9 \0\r\n", b"word " * 4000 + b"\r\n"]
    sent = [b"".join(chance.choices(lines, k=count)) for count in (0, 1, 2, 5, 20, 300)]
    assert [client.send(content) for content in sent] == [250] * len(sent)
    assert [as_sent(delivery) for delivery in sink.received] == [*map(as_body, sent)]


@pytest.mark.parametrize("shift", range(-3, 2))
def test_a_dot_at_the_edge_of_a_piece_is_stuffed_once(client, sink, shift):
    content = b"x" * (PIECE + shift) + b"\r\n.\r\n.y\r\n"
    assert client.send(content) == 250
    assert as_sent(sink.received[0]) == as_body(content)


@pytest.mark.parametrize(
    ("ending", "text"),
    [
        (b"\n.\n", b"\r\n.\r\n"),
        (b"\n.\r\n", b"\r\n.\r\n"),
        (b"\r\n.\n", b"\r\n\r\n"),
        (b"\r.\r", b" . "),
        (b"\r.\r\n", b" .\r\n"),
        (b"\r\n\0.\r\n", b"\r\n\0.\r\n"),
    ],
)
def test_a_false_ending_smuggles_nothing(client, sink, ending, text):
    second = b"MAIL FROM:<boss@example.org>\r\nRCPT TO:<bob@example.org>\r\nDATA\r\ntwo\r\n"
    assert (client.envelope(), client.say("DATA")) == (250, 354)
    assert client.say(b"one" + ending + second + b".") == 250
    assert [as_sent(delivery) for delivery in sink.received] == [as_body(b"one" + text + second)]


def test_an_oversized_message_is_refused_and_the_session_goes_on(start, sink):
    proxy = start(max_message_size=1000)
    client = proxy.connect()
    assert [client.send(b"x" * size + b"\r\n") for size in (999, 3 * PIECE, 998)] == [552, 552, 250]
    assert len(sink.received) == 1
    assert proxy.tally.causes == {("size", "refused"): 2}


@pytest.mark.parametrize(("size", "kind"), [(PIECE - 3, bytes), (PIECE * 3, mmap.mmap)])
def test_only_large_messages_are_spooled(proxy, client, tmp_path, size, kind):
    assert client.send(b"x" * size + b"\r\n") == 250
    assert type(proxy.seen[0].content) is kind
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("limit", [1000, 10**9])
def test_memory_does_not_grow_with_an_endless_line(tmp_path, limit):
    async def receive():
        decoder, spool = DataDecoder(), Spool(tmp_path, limit)
        for _ in range(200):
            await spool.add(decoder.feed(b"x" * 100_000))
        with pytest.raises(Refusal) if limit == 1000 else contextlib.nullcontext():
            assert sum(map(len, pieces(b"", await spool.content()))) == 20_000_000
        spool.close()

    tracemalloc.start()
    asyncio.run(receive())
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * PIECE


def test_a_full_disk_defers(client, sink, monkeypatch):
    def no_space(**_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(tempfile, "TemporaryFile", no_space)
    assert [client.send(b"x" * size + b"\r\n") for size in (3 * PIECE, 10)] == [452, 250]
    assert len(sink.received) == 1


def test_a_client_that_leaves_during_the_data_delivers_nothing(proxy, client, sink):
    client.envelope(), client.say("DATA")
    client.write(stuffed(message())[:-3])
    client.close()
    wait_for(lambda: b"RSET" in sink.commands)
    assert (proxy.seen, sink.received) == ([], [])


@BOTH_WAYS
@pytest.mark.parametrize("size", [10, 3 * PIECE])
def test_a_client_that_leaves_before_the_commit_is_not_delivered_for(start, start_sink, extensions, size):
    sink, results = start_sink(extensions=extensions), []
    proxy = start(next_hop=sink.url)

    async def slow(mail):
        while any(session.client_waits() for session in proxy.state.sessions):
            await asyncio.sleep(0.01)
        results.append(await pass_on(mail))
        return results[0]

    proxy.handler, client = slow, proxy.connect()
    client.envelope(), client.say("DATA")
    client.write(stuffed(b"x" * size + b"\r\n"))
    wait_for(lambda: proxy.seen)
    client.close()
    wait_for(lambda: results and not sink.open)
    assert (results[0][0].code, sink.received) == (451, [])


@pytest.mark.parametrize(("hops", "code"), [(49, 250), (50, 554)])
def test_loop_limit(client, hops, code):
    looped = message(body="Received: quoted in the body\n" * 60, headers="RECEIVED: by a.example.net\n" * hops)
    assert client.send(looped) == code
