import pytest

from filterd.mail import parse
from filterd.sources import SourceError, read_source
from filterd.sources.opening import read_numeric_source


@pytest.fixture
def saved(tmp_path):
    def save(text, name="table", encoding="utf-8"):
        (tmp_path / name).write_bytes(text.encode(encoding))
        return str(tmp_path / name)

    return save


def texts(source):
    return [(item.spam, parse(item.data).text) for item in read_source(source)]


@pytest.mark.parametrize(
    "text",
    [
        "ham\tCafé, at ten?\nspam\tWin cash\n",
        "ham,Café, at ten?\nspam,Win cash",
        '"Café, at ten?",0\nWin cash,1.0\n',
        'v1,v2,,,\nham,"Café, at ten?",,,\nspam,Win cash,,,\n',
        "\ufeffOur messages;;\r\n;;\r\n Email Text ; Notes ; LABEL \r\nCafé, at ten? ;x; Ham\r\n\r\nWin cash;;SPAM\r\n",
        '"label"\t"text"\r"ham"\t"Café, at ten?"\r"spam"\t"Win cash"\r',
        "Kategorie;Nachricht\nham;Café, at ten?\nspam;Win cash\n",
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(saved, text):
    assert texts(saved(text)) == [(False, "Café, at ten?"), (True, "Win cash")]


def test_quotation_marks_in_a_corpus_are_text(saved):
    assert texts(saved('ham\t"Open\nspam\tclosed"\n')) == [(False, '"Open'), (True, 'closed"')]


def test_named_columns_make_a_message_and_cannot_add_headers(saved):
    (item,) = read_source(saved('id,subject,email,sender,spam\n7,"Hi\nBcc: x","a\nb",Ann <a@example.org>,1\n'))
    message = parse(item.data)
    assert (item.id, item.spam, message.subject, message.text) == ("7", True, "Hi Bcc: x", "a\nb")
    assert (message.author.domain, "bcc" in message.headers) == ("example.org", False)


def test_a_table_may_have_no_labels_and_long_cells(saved):
    assert texts(saved("id,text\n1," + "x" * 200_000)) == [(None, "x" * 200_000)]


@pytest.mark.parametrize(
    ("text", "encoding", "complaint"),
    [
        ("label,text\nham,a\nmaybe,b\n", "utf-8", "line 3: 'maybe' is not a label"),
        ('label,text\nham,"a\nspam,b\n', "utf-8", "line 2: a quotation mark is never closed"),
        ("text,label\na,b,ham\n", "utf-8", "line 2: more cells"),
        ("one,two\nthree,four\n", "utf-8", "cannot tell its columns"),
        ("ham,Café\n", "cp1252", "not UTF-8"),
        ("ham,Café\n", "utf-16", "not UTF-8"),
    ],
)
def test_a_bad_table_names_the_cause(saved, text, encoding, complaint):
    with pytest.raises(SourceError, match=complaint):
        texts(saved(text, "table.csv", encoding))


@pytest.mark.parametrize(
    "text",
    [
        "0.5,12,1\n0,3,0\n",
        "0.5 12 spam\n0 3 ham\n",
        "\ufeffCounts\r\nID;free;length;Class\r\n\r\n1;0,5;12;1\r\n2; 0 ;3;0;;\r\n",
        "spam\tfree\tlength\n1E+00\t5E-01\t12\n0\t0\t3\n",
    ],
)
def test_a_numeric_table_reads_the_same_however_it_was_saved(saved, text):
    table = read_numeric_source(saved(text), None)
    assert (list(table.values), table.labels) == ([0.5, 12, 0, 3], [True, False])


def test_a_numeric_test_table_may_lack_labels_and_reorder_columns(saved):
    table = read_numeric_source(saved("id,b,a\n9,2,1\n"), "numeric", ["a", "b"])
    assert (list(table.values), table.labels, table.ids) == ([1, 2], [None], ["9"])


@pytest.mark.parametrize(
    ("row", "complaint"),
    [("n/a,1,0", "line 1: 'n/a' is not a number"), ("1,1,7", "not a label"), ('"1,200",1,0', "decimals or thousands")],
)
def test_a_bad_numeric_table_names_the_cause(saved, row, complaint):
    with pytest.raises(SourceError, match=complaint):
        read_numeric_source(saved(row + "\n1,2,1\n3,4,0\n"), None)
