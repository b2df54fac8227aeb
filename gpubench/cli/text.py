"""Users' text on a terminal."""

import re

# Control characters but the line break, marks that reorder a line, and the lone surrogates
# that stand for a file name's undecodable bytes.
_UNSAFE = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def plain(text: str) -> str:
    """Spell out the characters that a terminal would obey. Line breaks are kept."""
    return _UNSAFE.sub(lambda found: found[0].encode("unicode_escape").decode(), text)
