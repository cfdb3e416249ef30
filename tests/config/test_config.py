import os
from datetime import timedelta

import pytest

from filterd.config import ConfigError, find_config, load_config, parse_config
from filterd.config.ownership import create_file
from filterd.shipped import CONFIG_TEMPLATE

CLEAN = "domains: [example.org, example.com]\nworkers: auto\nactions:\n  divert: 9\n  divert_to: quarantine\n"


@pytest.fixture
def load(tmp_path):
    def load(content):
        path = tmp_path / "config.yaml"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return load_config(path)

    return load


def test_the_template_shows_the_defaults():
    assert load_config(CONFIG_TEMPLATE) == parse_config({}, CONFIG_TEMPLATE.parent)


def test_an_open_address_needs_no_domains_if_it_serves_named_networks(load):
    config = load("{listeners: [{url: 'lmtp://0.0.0.0:10025'}], trusted_networks: [172.18.0.0/16]}")
    assert config.trusts("172.18.0.5") and not config.trusts("192.0.2.1")


def test_what_is_shown_loads_again(load, tmp_path):
    added = "next_hop: lmtp+unix://run/lmtp\nlimits: {idle_time: 1500ms}\nmax_message_size: 25 MB\n"
    config = load(CLEAN + added + "retrain_every: 1234567s")
    assert parse_config(config.model_dump(mode="json"), tmp_path / "elsewhere") == config
    assert config.next_hop.path == tmp_path / "run/lmtp"
    assert (config.max_message_size, config.limits.idle_time) == (25_000_000, timedelta(seconds=1.5))


@pytest.mark.parametrize(
    "saved",
    [
        b"\xef\xbb\xbf" + CLEAN.encode(),
        CLEAN.encode("utf-16"),
        CLEAN.replace("\n", " \r\n\r\n"),
        CLEAN.upper(),
        CLEAN.replace("[example.org, example.com]", "example.org; Example.com."),
        CLEAN + "limits:\nauthserv_ids:\n",
    ],
)
def test_a_file_as_people_save_it_reads_as_the_clean_one(load, saved):
    assert load(saved) == load(CLEAN)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("nexthop: x", "nexthop: unknown key; the nearest valid one is next_hop"),
        ("listeners: [{ulr: x}]", "listeners[0].ulr: unknown key; the nearest valid one is url"),
        ("listeners: [{url: 'smtp://[::1]:25', role: outbund}]", "the nearest is outbound"),
        ("listeners: [{url: 'smtp://0.0.0.0:25'}]", "list the recipient domains"),
        ("{listeners: [{url: 'smtp://0.0.0.0:25'}], trusted_networks: [0.0.0.0/0]}", "list the recipient domains"),
        ("listeners: [{url: 'smtp://[::1]:25', role: outbound}]", "needs its own next_hop"),
        ("next_hop: smtp://127.0.0.1:10025", "mail would loop"),
        ("next_hop: smtp://mail.example.org", "write a host and a port"),
        ("actions: {tag: high}", "actions.tag: 'high' is not valid"),
        ("actions: {tag: .nan}", "actions.tag"),
        ("actions: {reject: 3}", "must not fall"),
        ('actions: {divert_to: "a>\\r\\nDATA@example.org"}', "write quarantine, or an address"),
        ("max_message_size: lots", "such as 100MiB"),
        ("retention: {history: 14}", "retention.history: 14 is not valid: write a positive number and its unit"),
        ("trusted_networks: [192.0.2.1/24]", "such as 192.0.2.0/24"),
        ("workers: 0", "write auto or a number"),
        ("workers: 1\nWorkers: 2", "line 2: Workers is set twice"),
        ("actions:\n\ttag: 5", "line 2"),
        ("actions: {tag: off}", "actions.tag: False is not valid: write a number"),
        ("limits: {recipients: yes}", "write a number"),
        ("retention: {history: 99999999999d}", "write at most 1000000d"),
        ("workers: 2027-13-45", "write auto or a number"),
        ("state_dir: ~no-such-user/mail", "write the path in full"),
        ("http: 127.0.0.1:10025", "give it its own port"),
        ("database: sqlite:///mail", "leave the key out to use SQLite"),
        ("actions: {subject_tag: [SPAM]}", "in quotes"),
        ("listeners: [{url: 'lmtp+unix://in', socket_mode: 0660}]", 'in quotes, such as "0660"'),
        ("feedback: {spam_addresses: a@example.org, ham_addresses: A@example.org}", "keep it in one"),
        ("just words", "expected `key: value` lines"),
        (b"# caf\xe9\nworkers: 1", "save it as UTF-8"),
    ],
)
def test_a_bad_config_is_named_in_one_line(load, content, message):
    with pytest.raises(ConfigError) as caught:
        load(content)
    assert message in str(caught.value)
    assert "\n" not in str(caught.value)


@pytest.mark.parametrize(
    "content",
    [
        "database: mysql://filterd:hunter2@db.example.org/mail",
        "feedback: {imap: [{url: 'imaps://bob:hunter2@imap.example.org'}]}",
        "feedback: {imap: [{url: 'imaps://bob@example.org:hunter2@imap.example.org'}]}",
        "feedback: {imap: [{url: 'imaps://bob@example.org:12/hunter2@imap.example.org'}]}",
    ],
)
def test_an_error_does_not_repeat_a_password(load, content):
    with pytest.raises(ConfigError, match="write ") as caught:
        load(content)
    assert "hunter2" not in str(caught.value)


def test_the_option_outranks_the_environment_which_outranks_the_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("FILTERD_CONFIG", raising=False)
    (tmp_path / "config.yaml").touch()
    assert find_config() == tmp_path / "config.yaml"
    monkeypatch.setenv("FILTERD_CONFIG", "missing.yaml")
    assert find_config(tmp_path / "named.yaml") == tmp_path / "named.yaml"
    with pytest.raises(ConfigError, match=r"missing\.yaml"):
        load_config(find_config())


def test_without_a_file_state_goes_under_xdg_state_home(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path))
    config = load_config(None)
    assert (config.state_dir, config.next_hop.path) == (tmp_path / "filterd", tmp_path / "filterd/Maildir")


def test_new_files_are_private_and_belong_to_the_folders_owner(tmp_path):
    if os.geteuid() == 0:
        os.chown(tmp_path, 65534, 65534)
    create_file(path := tmp_path / "models" / "file", b"first")
    create_file(path, b"second")
    assert path.read_bytes() == b"first"
    assert [(made.stat().st_uid, made.stat().st_mode & 0o777) for made in (path.parent, path)] == [
        (tmp_path.stat().st_uid, 0o700),
        (tmp_path.stat().st_uid, 0o600),
    ]
