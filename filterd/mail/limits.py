"""The caps that bound the work of reading one message. docs/sources.md says what happens past each."""

KIB = 1024
MIB = 1024 * KIB

HEAD_BYTES = 64 * KIB  # of headers that are read
RELAYED_HEAD_BYTES = MIB  # of headers that can be stamped; Postfix cuts a single header at 100 KiB
BODY_BYTES = 256 * KIB  # a longer body is abridged to this before it is read
DECODED_BYTES = 2 * MIB  # of text that abridging decodes to choose from
SEARCHED_BYTES = 128 * MIB  # compared with boundaries, once for each multipart around them; base64 is skipped
PARTS = 1000
DEPTH = 50
TAGS = 50_000  # in one HTML part, that are examined for links and hiding
LINKS = 1000
UNICODE_HOSTS = 40  # Punycode is slow
