"""Telephone numbers, as spammers write them."""

import re
import unicodedata
from itertools import islice

import re2

_MAX_CANDIDATES = 200
_MAX_NUMBERS = 20

# RE2 skims the text for nine or more digits close together; only those places get a closer look.
_DIGIT = r"[\p{Nd}OoIl]"
_GAP = r"[-.()\[\]/_*~ \p{Zs}\p{Pd}\p{Cf}−．（）]{0,3}"
_CANDIDATE = re2.compile(
    rf"(?:[OIl]{_GAP})?\p{{Nd}}(?:{_GAP}{_DIGIT}){{7,}}".encode()
    + rb"|1[-. ]8(?:00|33|44|55|66|77|88)[-. ][0-9A-Z][-0-9A-Z]{6,10}"
)
_VANITY = re.compile(r"1[-. ]8\d\d[-. ](?=.*[A-HJ-NP-Z])[-0-9A-Z]+")
_KEYPAD = str.maketrans("ABCDEFGHIJKLMNOPQRSTUVWXYZ", "22233344455566677778889999", "-. ")
_LOOK_ALIKES = str.maketrans("OoIl", "0011")
_WORD_AT_END = re.compile(r"[^0-9A-Za-z]+[OoIl]+$")
_GROUP = re.compile(r"\d+")
_NOT_A_NUMBER = re.compile(
    r"(?<!\d)(?:(?:19|20)\d\d([-./])[01]?\d\1[0-3]?\d|[0-3]?\d([-./])[0-3]?\d\2(?:19|20)\d\d)(?!\d)"  # a date
    r"|^(?:(?:25[0-5]|2[0-4]\d|1\d\d|[1-9]?\d)(?:\.|\b)){4}(?!\d)(?<!\.)(?:/\d+)?$"  # an IP address
    r"|^[1-9]\d*\.\d+$|^(?:(?:19|20)\d\d\W*)+$"  # a decimal; years
)
_USUAL_SHAPE = re.compile(
    r"(?:1\W*)?[2-9]\d\d\W+\d{3}\W+\d{4}|18(?:00|33|44|55|66|77|88)\d{7}"  # North America
    r"|0[1-9](?:\W*\d){7,9}|0(?:0|11)\W*[1-9](?:\W*\d){8,12}"  # a trunk prefix; an international one
    r"|1[3-9]\d\W\d{4}\W\d{4}"  # a Chinese mobile
)
_CALL = re.compile(
    r"(?:\b(?:call|[a-z]*phone|tel|t[eé]l[eé]fono?|fax|dial|mob|mobile|cell|ring|text|txt|sms|whats ?app|wechat|contact"
    r"|(?:help|hot) ?(?:line|desk)|toll.free|support|reach us|тел|телефон)\b|电话|電話|手机|微信)\D{0,25}$"
)
_OTHER_KIND = re.compile(
    r"\b(?:order|invoice|ref|reference|tracking|account|acct|id|isbn|serial|ticket|case|transaction|confirmation"
    r"|receipt|code|iban|vat|item|icq|version|booking|policy)\W*(?:(?:no|nr|number|id|is)\W*){0,2}$"
)
_INSIDE_TOKEN = re.compile(r"(?:://|www\.|@|=)[!-~]*$|(?:[\w$€£#/]|\d[:,]|[a-z0-9][-_.])$", re.ASCII)
_TOKEN_GOES_ON = re.compile(r"[\w@%]|[:,.]\d|[-.][\w.-]*@", re.ASCII)


def find_numbers(text: str) -> list[str]:
    """The digits of each telephone number in the text, in order and without repeats."""
    data = text.encode(errors="ignore")
    numbers: dict[str, None] = {}
    for found in islice(_CANDIDATE.finditer(data), _MAX_CANDIDATES):
        start, end = found.span()
        written = data[start:end].decode()
        if end - start > 200 or len(numbers) == _MAX_NUMBERS:
            continue
        before = data[max(start - 120, 0) : start].rpartition(b"\n")[2].decode(errors="ignore").lower()
        if number := _number(before, written, data[end : end + 30].decode(errors="ignore")):
            numbers[number] = None
    return list(numbers)


def _number(before: str, written: str, after: str) -> str:
    if not written.isascii():
        written = "".join(str(unicodedata.decimal(character, _plain(character))) for character in written)
    if _VANITY.fullmatch(written):
        digits = written.translate(_KEYPAD)
        return digits[:11] if len(digits) >= 11 else ""
    if word := _WORD_AT_END.search(written) if after[:1].isalpha() or written[-2] == " " else None:
        written, after = written[: word.start()], " "
    if _TOKEN_GOES_ON.match(after):
        return ""
    plain = written.translate(_LOOK_ALIKES)
    groups = _GROUP.findall(plain)
    digits = "".join(groups)
    if not 9 <= len(digits) <= 15 or sum(map(str.isdigit, written)) < 5 or len(set(digits)) < 3:
        return ""
    if _NOT_A_NUMBER.search(plain):
        return ""
    called = bool(_CALL.search(before[-45:]))
    token = before.rpartition(" ")[2]
    if (_INSIDE_TOKEN.search(token) and not (called and token.rstrip(".-#").isalpha())) or _OTHER_KIND.search(
        before[-40:]
    ):
        return ""
    international = before.rstrip("( ").endswith(("+", "＋")) and digits[0] != "0"
    return digits if called or international or _USUAL_SHAPE.fullmatch(plain) else ""


def _plain(character: str) -> str:
    if character.isascii():
        return character
    return "" if unicodedata.category(character) == "Cf" else "-"
