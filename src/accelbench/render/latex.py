"""Plain text as LaTeX, for the Latin Modern fonts in the T1 encoding."""

import functools
import re
import unicodedata

SYMBOLS = {
    **{character: "\\" + character for character in "%&#$_{}"},
    **{character: f"{{{character}}}" for character in "[]*"},
    **{character: character + "{}" for character in "-,"},  # or two would join
    **{character: rf"\symbol{{{ord(character)}}}" for character in '\\^~<>|"'},
    **{"`": r"\textasciigrave{}", "’": "'", "‘": "{`}", "“": "{``}", "”": "{''}", "„": "{,,}"},
    **{"ʻ": "{`}", "ʼ": "'", "–": "--", "—": "---", "…": r"\dots{}", "·": r"\textperiodcentered{}"},
    **{"×": r"$\times$", "²": "$^2$", "µ": r"$\mu$", "μ": r"$\mu$", "†": r"$^\dagger$"},
    **{"\xa0": "~", "✓": r"$\surd$", "✗": r"$\times$"},
    **{"®": r"\textregistered{}", "™": r"\texttrademark{}"},
}
LETTERS = {
    **{"ß": r"\ss{}", "ø": r"\o{}", "Ø": r"\O{}", "ł": r"\l{}", "Ł": r"\L{}", "ı": r"\i{}"},
    **{"æ": r"\ae{}", "Æ": r"\AE{}", "œ": r"\oe{}", "Œ": r"\OE{}", "ĳ": r"\ij{}", "Ĳ": r"\IJ{}"},
    **{"đ": r"\dj{}", "Đ": r"\DJ{}", "ð": r"\dh{}", "Ð": r"\DH{}", "þ": r"\th{}", "Þ": r"\TH{}"},
    **{"ŋ": r"\ng{}", "Ŋ": r"\NG{}"},
    "ħ": r"\mbox{\rlap{\raisebox{-0.1ex}{\={}}}h}",
    "Ħ": r"\mbox{\rlap{\rule[0.5em]{0.75em}{0.035em}}H}",
    "ŧ": r"\mbox{\rlap{-}t}",
    "Ŧ": r"\mbox{\rlap{\hspace{0.16em}\rule[0.33em]{0.4em}{0.035em}}T}",
    "ŀ": r"l\makebox[0.15em]{\textperiodcentered}",
    "Ŀ": r"L\makebox[0em][r]{\textperiodcentered}",
    "ə": r"\rotatebox[origin=c]{180}{e}",
    "Ə": r"\scalebox{1.4}[1.55]{\rotatebox[origin=c]{180}{e}}",
}
ACCENTS = dict(
    zip(
        "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0323\u0326\u0327\u0328\u0331",
        [*"`'^~=u.\"rHvd", "textcommabelow", *"ckb"],
    )
)
# The letters that only the fonts' Vietnamese encoding, T5, has: from its slots 128 and 26.
_VIETNAMESE = "ÀÁÃẢẠÂẦẤẪẨẬĂẰẮẴẲẶÈÉẼẺẸÊỀẾỄỂỆÌÍĨỈ", "ỊÒÓÕỎỌÔỒỐỖỔỘƠỜỚỠỞỢÙÚŨỦỤƯỪỨỮỬỰỲÝỸ"
T5 = {
    letter: slot
    for slot, letter in (
        *enumerate("".join(half + half.lower() for half in _VIETNAMESE), 128),
        *enumerate("ỶỷỴỵ", 26),
    )
    if ord(letter) > 0x17F
}
LONG_WORD = 16


class Raw(str):
    """LaTeX that is already escaped."""


@functools.cache
def _character(character: str) -> str:
    if found := SYMBOLS.get(character) or LETTERS.get(character):
        return found
    if " " <= character <= "~":
        return character
    if character in T5:
        return rf"{{\fontencoding{{T5}}\selectfont\symbol{{{T5[character]}}}}}"
    base, *marks = list(unicodedata.normalize("NFD", character))
    latin = base.isalpha() and (base.isascii() or base in LETTERS)
    if latin and marks and set(marks) <= ACCENTS.keys():
        text = LETTERS.get(base, base)
        for mark in marks:
            text = rf"\{ACCENTS[mark]}{{{text}}}"
        return text
    return rf"\allowbreak{{}}(U+{ord(character):04X})"


def escape(value: object) -> Raw:
    if isinstance(value, Raw):
        return value

    def word(text: str) -> str:
        # A long name may break anywhere, if it has to, or it could not fit a column.
        return (r"\penalty9000{}" if len(text) > LONG_WORD else "").join(map(_character, text))

    words = re.findall(r"[\S\xa0]+", unicodedata.normalize("NFC", str(value)))
    return Raw(" ".join(map(word, words)))


def metadata(text: str) -> Raw:
    """For the PDF's title and author, which hyperref does not typeset."""
    plain = (c if c.isascii() and c.isalnum() else rf"\unichar{{{ord(c)}}}" for c in text)
    return Raw("".join(plain))
