"""The steps for what surrounds a message: notices, headers, quoted replies and signatures."""

from ssvae.features.cleaning import wording as w
from ssvae.features.cleaning.markup import CLOSE, OPEN
from ssvae.runtime.cleaner import Rule, Step

_MAX_NESTING = 12
_ATTRIBUTION = "\ufdd3"  # stands for "On ... wrote:" within one step

_SIGNS = r"[^0-9A-Za-z\x{C0}-\x{1FFF}\x{3040}-\x{D7FF}\x{1F300}-\x{1FAFF}]*"
NO_WORDS = rf"\A{_SIGNS}\z"
# "Re: ..." is the subject of the quoted message, and no answer to it.
_NO_ANSWER = rf"\A(?i:(?:{w.REPLY_PREFIX}|{w.FORWARD_PREFIX}) ?:.*)?{_SIGNS}\z"
_CAPITAL = r"[A-ZÀ-ÞĀ-žА-Я]"
# A body is joined to its subject by one line break, where a mail program leaves a blank line.
_SUBJECT_LINE = rf"\A{_CAPITAL}(?:\S* ){{0,4}}\S*[^.!\s]\n."
_COLON, _TIME = " ?[:：]", r"\d[:.h]\d\d\b"


def _step(name: str, *rules: Rule, clues: int | None = None) -> Step:
    """It applies where one of its rules does; or with `clues`, one of that many first rules."""
    return Step(name, "|".join(f"(?:{rule[0]})" for rule in rules[:clues]), rules, NO_WORDS)


def _quote_step(name: str, *rules: Rule, clues: int | None = None) -> Step:
    """A body that is all quote keeps it, under a subject too."""
    return _step(name, *rules, clues=clues)._replace(too_little=_NO_ANSWER, subject=_SUBJECT_LINE)


def _spaced(phrases: str) -> str:
    """Any of them, even where a line was wrapped."""
    return "(?:" + phrases.replace(" ", r"\s") + ")"


_PARAGRAPH = r"(?:\n?.)*"
_WRAPPED_LINE = r"(?:.|[^.!\n]\n)*"
_SENTENCE = r"(?:\n?[^.!\n])*"
_FLOURISH = r"[*\[(#=!⚠️ ]*"
_HEADING = rf"(?:{_FLOURISH}\b(?:{w.HEADING})\b[*\])#=!:.–— -]*\n?)"
_THIS_MAIL, _OUTSIDE, _ADVICE = map(_spaced, (w.THIS_MAIL, w.OUTSIDE, w.ADVICE))
_EXTERNAL = r"external(?: e-?mail| sender| message|:)"
_BANNER = (
    rf"{_FLOURISH}(?:{_HEADING}+{_THIS_MAIL}{_SENTENCE}?{_OUTSIDE}"
    rf"|(?:{_HEADING}+{_SENTENCE}?(?:{_OUTSIDE}|mail|sender)|{_THIS_MAIL}{_SENTENCE}?{_OUTSIDE}"
    rf"|{_HEADING}*{_FLOURISH}{_EXTERNAL}){_WRAPPED_LINE}?{_ADVICE})"
)
_SECRET, _ADDRESSEE = _spaced(w.SECRET), _spaced(w.ADDRESSEE)
_DEVICE = rf"(?:{w.SENT_FROM}) (?:{w.DEVICE})(?: (?:{w.DEVICE}|for|für|pour|para|gesendet|[0-9]+))*"

DROP_NOTICES = (
    _step(
        "banner",
        (rf"(?im)^{_BANNER}(?:{_WRAPPED_LINE}[.!].*|.*)\n(\s*\S)", r"\1"),
        (
            rf"(?im)^{_THIS_MAIL} (?:is|came|was sent|originated) from (?:an external \w+"
            r"|outside (?:of )?(?:the|your|our) \w+)\.?\n",
            "",
        ),
        (
            r"(?m)^\[(?i:ext|extern[eo]?|external(?: \S+)?)\]:? *|^[* ]*EXTERNAL [A-Z-]+[*:! ]*\n",
            "",
        ),
    ),
    # An export may have put it on one line with the message.
    _step(
        "inline banner",
        (
            rf"(?im)^{_BANNER}{_SENTENCE}[.!]"
            rf"(?: {_SENTENCE}{_spaced(w.MORE_ADVICE)}{_SENTENCE}[.!])*",
            "",
        ),
    ),
    _step(
        "footer",
        (
            rf"(?im)(?:^{_HEADING}+)?\b(?:(?:the\s(?:information|contents?)\s(?:\w+\s){{1,3}})?"
            rf"{_THIS_MAIL}|the\sinformation\stransmitted)"
            rf"(?:{_SENTENCE}{_SECRET}{_PARAGRAPH}{_ADDRESSEE}"
            rf"|{_SENTENCE}{_ADDRESSEE}{_PARAGRAPH}{_SECRET}){_PARAGRAPH}",
            "",
        ),
        (rf"(?im)(?:^|([.!?] )){_spaced(w.FOOTER)}{_WRAPPED_LINE}", r"\1"),
    ),
    _step("device", (rf"(?m)(?:^|([.!?]) ){_DEVICE}\.?(?: ?<\S+>)?$", r"\1")),
)


def _field(*names: str) -> str:
    return rf"\*?(?:{'|'.join(names)})\*?{_COLON}"


_FROM, _SUBJECT = _field(w.FROM), _field(w.SUBJECT)
_ADDRESSING = rf"(?:[> ]*{_field(w.SENT, w.DATE_OR_TO)}.*\n+)"
_ORIGINAL = rf"[-_#=*]{{2,}} ?(?i:{w.ORIGINAL}) ?[-_#=*]{{2,}}"

# What is forwarded is the message. Without its headers, it is not taken for a quote.
DROP_HEADERS = _step(
    "headers",
    (
        rf"(\A|(?i:{w.FORWARDED})[-: ]*\n|\A(?i:{w.FORWARD_PREFIX}) ?:(?s:.*?)\n)"
        rf"(?:{_ORIGINAL}|[\s{OPEN}])*[> ]*{_FROM}.*\n+{_ADDRESSING}*"
        rf"[> ]*{_SUBJECT}(.*\n){_ADDRESSING}*",
        r"\1\2",
    ),
)


def _nested(depth: int) -> str:
    inner = f"|{_nested(depth - 1)}" if depth else ""
    return f"{OPEN}(?:[^{OPEN}{CLOSE}]{inner})*{CLOSE}"


_BLOCKQUOTE = _nested(_MAX_NESTING)
_QUOTE_START = rf"\s*[>{OPEN}]"
_WROTE, _WORDS = _spaced(w.WROTE), r"(?:\S+\s){0,10}?\S*"
_ON_A_DATE = rf"(?:-+ |\b)(?:{w.ON}) (?:\S+ ){{0,3}}\d"

DROP_QUOTES = (
    _quote_step(
        "reply",
        # A mail program's line has an address, or a time and a line break, or a quote after it.
        (
            rf"{_ON_A_DATE}{_WORDS}(?:{_TIME}{_WORDS}{_WROTE}{_COLON}(?m:$)"
            rf"|(?:@{_WORDS}{_WROTE}|{_WROTE}{_WORDS}@\S+)(?:{_COLON}| ---+))",
            _ATTRIBUTION,
        ),
        (rf"{_ON_A_DATE}{_WORDS}{_WROTE}{_COLON}({_QUOTE_START})", rf"{_ATTRIBUTION}\1"),
        (
            rf"(?m)^([> {OPEN}]*).*(?:\d\d.*{_TIME}.*(?:{_WROTE}.*|@\S+>)|@.*{_TIME}.*{_WROTE}"
            rf"|\b(?:{w.ON}) (?:\S+, .*\d{{4}}|.*\d{{4}}, |.*@\S+>).*{_WROTE}){_COLON}$",
            rf"\1{_ATTRIBUTION}",
        ),
        (
            rf"(?m)^([> {OPEN}]*).*(?:{_WROTE}|@\S+|\d{{4}}.*{_WROTE}.*){_COLON}$({_QUOTE_START})",
            rf"\1{_ATTRIBUTION}\2",
        ),
        (rf"{_ATTRIBUTION}({_QUOTE_START})", "\n\\1"),
        (rf"(?m){_BLOCKQUOTE}|^ *>.*\n?", ""),
        (rf"(?s){_ATTRIBUTION}.*", ""),  # Nothing marks where such a quote ends.
        clues=4,
    ),
    _quote_step(
        "original message",
        (rf"(?s){_ORIGINAL}.*", ""),
        (
            rf"\s+{_FROM}.*\n*{_field(w.SENT)}"
            rf"(?:.*\d.*\n+{_ADDRESSING}|(?:.*\n+){{0,6}}.*{_SUBJECT})(?s:.*)",
            "",
        ),
        (rf"([^:\s])\n\n{_FROM}.*\n+{_ADDRESSING}+{_SUBJECT}(?s:.*)", r"\1"),
        (rf"([^:\s])\n[-_\n]*{_FROM}.*@.*\n+(?:{_ADDRESSING}|{_SUBJECT})(?s:.*)", r"\1"),
    ),
    # After a colon, the writer is showing something, such as a session at a prompt.
    _quote_step(
        "quote",
        (rf"(\A|[^:\s]\s*\n)(?:\s*{_BLOCKQUOTE})+", r"\1"),
        (
            r"(\A|(?:\A|\n)[^>\n]*[^:>\s]\n+|[^:\s]\n\n)> ?(?:> )*[^\s\d>=.].*(?:\n>.*)*"
            r"(?:\n\n|\z)",
            r"\1",
        ),
    ),
)

# A name, a title, a number or an address; and few small words, unlike a sentence.
_DETAIL = rf"(?:(?:{_CAPITAL}|[0-9+(|*\[<&/–—-]|\S+[@.]\w)\S*(?: +[a-zß-ÿа-я]+,?){{0,2}})"
_DETAILS = f"{_DETAIL}(?: +{_DETAIL})*"
_NAME = rf"{_CAPITAL}\S*(?: (?:van |von |de |der )*{_CAPITAL}\S*){{0,3}}(?: \| .*)?"
_TITLE = r"(?:[A-OQ-Z0-9+]|P[a-z])(?:\S* ){0,9}\S*[^.?!\s]"  # no postscript, and no full stop

DROP_SIGNATURES = _step(
    "signature",
    (rf"\n(?:--|—)\n+(?:\S+|{_DETAILS})(?:\n+.+){{0,8}}\z", ""),
    (
        rf"(?m)\n(?i:{w.SIGN_OFF})[,.!]?\n+{_NAME}$(?:(?:\n+{_DETAILS}|\n{_TITLE})$){{0,8}}",
        "",
    ),
)
