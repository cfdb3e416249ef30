import random

import pytest

from filterd.rules.phone import find_numbers


@pytest.mark.parametrize(
    ("text", "digits"),
    [
        ("Call 0871-872-9755 now to claim", "08718729755"),
        ("Ring 08718729755.", "08718729755"),
        ("Tel.0871 872 9755", "08718729755"),
        ("on 020 7946 0123 Only today", "02079460123"),
        ("(202) 555-0143", "2025550143"),
        ("202.555.0143", "2025550143"),
        ("+1 (202) 555-0143, any day", "12025550143"),
        ("+44 20 7946 0123", "442079460123"),
        ("+44 207 946 0123", "442079460123"),
        ("01 99 00 12 34", "0199001234"),
        ("01.99.00.12.34", "0199001234"),
        ("1-800-555-0143 24/7", "18005550143"),
        ("1-800-555-0143 9am to 5pm", "18005550143"),
        ("1 8 0 0 5 5 5 0 1 4 3", "18005550143"),
        ("1_800_555_0143", "18005550143"),
        ("+1 (8O8) 555-O1O3", "18085550103"),
        ("call 2O2-555-Ol43 or write", "2025550143"),
        ("O871 872 9755", "08718729755"),
        ("1-800-EXAMPLE", "18003926753"),
        ("＋１（２０２）５５５－０１４３", "12025550143"),
        ("𝟐𝟎𝟐–𝟓𝟓𝟓–𝟎𝟏𝟒𝟑", "2025550143"),
        ("202-5\u200b55-01\u200b43", "2025550143"),
        ("电话13800138001", "13800138001"),
        ("WhatsApp: 5550143210", "5550143210"),
        ("To cancel this order call 202-555-0143", "2025550143"),
    ],
)
def test_numbers_as_people_write_them(text, digits):
    assert find_numbers(text) == [digits]


@pytest.mark.parametrize(
    "text",
    [
        "Built 2027-01-04 09:15:22 on 192.168.100.200",
        "Call on 04.01.2027 09.15",
        "on 01/04/2027 10 people",
        "contact 192.168.100.200",
        "contact 203.0.113.200/24",
        "Order 112-1234567-1234567",
        "Order number: 0871 872 9755",
        "Invoice #202-555-0143",
        "Tracking 9400 1000 0000 0000 0000 00",
        "https://example.net/0871-872-9755",
        "https://example.net/?a=1&b,08718729755",
        "www.example.net/x/202-555-0143",
        "2025550143@example.net",
        "commit a0871872975b5",
        "pi is 3.14159265358 and 0.123456789",
        "Copyright 2019 2020 2021",
        "$1 234 567 890",
        "ISBN 0-19-852663-6",
        "timestamp 1800000123",
        "card 4111 1111 1111 1111",
        "Call 555-0143",
        "call 0000000000",
    ],
)
def test_other_figures_are_not_numbers(text):
    assert find_numbers(text) == []


def test_neighbouring_numbers_are_told_apart_and_repeats_dropped():
    assert find_numbers("202-555-0143 202-555-0199\n202.555.0143") == ["2025550143", "2025550199"]


def test_any_text_gives_a_bounded_list_of_digits():
    chance = random.Random(1)
    for _ in range(2000):
        text = "".join(chance.choices([*"0123456789" * 3, *"Ol -.()+/\n\u200b８٣²\ud800", "call ", "1-800-"], k=60))
        assert all(n.isascii() and n.isdigit() and 9 <= len(n) <= 15 for n in find_numbers(text)), text
    assert len(find_numbers("".join(f"202-555-{n:04},\n" for n in range(9999)))) == 20
