"""What people paste into a search or into the check: python -m fuzz.search -max_total_time=60"""

import sys

import atheris

with atheris.instrument_imports(include=["filterd"]):
    from filterd.mail import parse
    from filterd.quarantine.display import shown
    from filterd.store.history_entry import Entry
    from filterd.store.pasted import readings
    from filterd.web.given_message import from_pasted


def check(data):
    text = data.decode(errors="replace")
    *exact, loose = readings(text)
    assert all(each.id or all(each.patterns) for each in exact)  # or it would find everything
    assert all(loose.patterns) and (not loose.patterns or max(map(len, loose.patterns)) > 2)  # or no index could help
    assert Entry("", 0, text, text, text, text, text, author_name=text, message_id=text).search_text.endswith(" ")
    assert shown(text).isprintable()
    if text.strip():
        parse(from_pasted(text))


if __name__ == "__main__":
    atheris.Setup(sys.argv, check)
    atheris.Fuzz()
