"""C is what the client sends, S what filterd answers and N what the next hop hears. ... is anything"""

import re
from itertools import groupby
from pathlib import Path

import pytest

from tests.support.wire import wait_for

TRANSCRIPTS = sorted((Path(__file__).parent / "transcripts").glob("*.txt"))


@pytest.mark.parametrize("transcript", TRANSCRIPTS, ids=lambda path: path.stem)
def test_transcript(transcript, start, sink):
    sink.script[b"RCPT TO:<unknown@"] = b"550 5.1.1 No such user"
    client = start(max_message_size=10000).connect(hello=None)
    assert client.text == "220 filter.example.org ESMTP filterd\r\n"
    heard = []
    for speaker, lines in groupby(transcript.read_text("utf-8").splitlines(), lambda line: line[0]):
        text = "".join(f"{line[3:]}\r\n" for line in lines)
        if speaker == "C":
            client.write(text)
        elif speaker == "N":
            heard += text.encode().splitlines()
            wait_for(lambda: len(sink.commands) >= len(heard))  # noqa: B023
            assert sink.commands == heard
        elif speaker == "S":
            for expected in re.findall(r"(?:\d{3}-.*\n)*.*\n", text):
                client.reply()
                assert re.fullmatch(re.escape(expected).replace(r"\.\.\.", ".*"), client.text, re.DOTALL), client.text
