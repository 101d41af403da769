"""The steps for what is not prose: attachments, HTML and its entities."""

from html import unescape
from html.entities import name2codepoint

from ssvae.runtime.cleaner import CUT, ENTITIES, ENTITY, Step

# These stand for the two ends of a <blockquote> until the quotes have been dealt with.
OPEN, CLOSE = "\ufdd1", "\ufdd2"

_BASE64 = "[A-Za-z0-9+/]"
_MIME_HEADERS = r"(?m:^--\S+\n)?(?im:^Content-[a-z-]+:.*\n(?:[ \t].*\n)*)+\n?"
_UUENCODED = r"(?m:^M[ -`]{56,61}\n){3,}"

DROP_ATTACHMENTS = Step(
    "attachments",
    # Both cases and a digit: a gene, a hash or a held key is none.
    rf"[a-z][A-Z]{_BASE64}*[0-9]{_BASE64}{{40,}}|;base64,|\[(?:cid:|image: )|{_UUENCODED}",
    (
        (rf"data:[\w/+.-]+;base64,{_BASE64}+=*", ""),
        (
            rf"(?:{_MIME_HEADERS})?(?:{_BASE64}{{60,}}(?:\s{_BASE64}{{60,}})+|{_BASE64}{{200,}})"
            rf"(?:\s{_BASE64}*=|(?m:\n(?:{_BASE64}{{4}})+$))?=*",
            "",
        ),
        (rf"(?m:^begin \d+ .*\n)?{_UUENCODED}(?m:(?:[ -`]*\n){{1,2}}end$)?", ""),
        (r"\[(?:cid:[^\s\[\]]+|image: [^\n\[\]]+)\]", ""),
    ),
)

_BLOCKS = (
    "html|head|body|div|table|thead|tbody|tfoot|tr|ul|ol|li|dl|dt|dd|h[1-6]|hr|pre|center|section"
    "|article|header|footer|main|nav|aside|figure|figcaption|address|caption|form|title"
)
_INLINE = (
    "a|b|i|u|s|em|strong|span|font|small|big|sub|sup|code|tt|kbd|mark|abbr|cite|q|del|ins|strike"
    r"|label|time|wbr|meta|link|base|col|colgroup|!doctype|\?xml|[a-z][a-z0-9]{0,3}:[a-z]+"
)
_SPACED = "td|th|img|input|button|iframe|picture|source|svg|path|noscript"


def _tag(names: str, slash: str = "/?") -> str:
    return rf"""<{slash}(?i:{names})(?:[\s/](?:"[^"<]*"|[^<>])*)?>"""


_BREAK, _PAGE = _tag("br"), _tag(r"html|!doctype|\?xml", "")
_ANY_TAG = _tag(f"{_BLOCKS}|{_INLINE}|{_SPACED}|p|br|style|blockquote")
_CLOSING_TAG = _tag(f"{_BLOCKS}|{_INLINE}|p|blockquote", "/")
_QUOTE_DIVIDER = rf"{_tag('hr')}|(?i:<div\s[^<>]*quote[^<>]*>)"
# A text that talks about tags has them in its sentences. These show that it is written in them.
_IS_HTML = (
    rf"\A(?:.*\n)?\s*{_PAGE}(?:\n|\s*<)",  # perhaps after a subject, and perhaps cut short
    # "<div> inside <a></a>" has a space after its first tag, and does not close it.
    rf"\A(?:.*\n)?\s*(?:{_ANY_TAG}(?:[^ ]| +[<\n])|<!--)(?s:.*){_CLOSING_TAG}(?:\s*{_ANY_TAG})*\z",
    rf"\A(?:.*\n)?\s*{_tag('p|div|table', '')}(?s:.*){_tag('p|div|table', '/')}(?:\n|\s*<|\z)",
    rf"\A(?:{_tag('meta', '')}\s*<|{_tag('p|div', '')}\w\w|{_tag('style', '')}[^<]*</)",
    rf"{_PAGE}(?s:.*)(?i:</html>)\z",
    rf"[\w.,!?:;)\x{{80}}-\x{{10FFFF}}]{_BREAK}|{_BREAK}\s*{_BREAK}|{_BREAK}\n",
    rf"[\w.,!?]{_tag('div|p', '')}(?s:.*){_tag('div|p', '/')}\z",
    r"""(?i)<a\s[^<>]*href=["']?(?:https?|mailto):[^<>]*>[^<]+</a>""",
    r"""(?i)<img\s[^<>]*src=["']?(?:https?|cid):[^<>]*>\z""",
)

# Some exports escape the HTML that they hold.
UNESCAPE_MARKUP = Step(
    "escaped markup",
    r"(?i)\A(?:.*\n)?&lt;(?:!doctype|html|div|p)\b(?s:.*)&lt;/\w+&gt;\z",
    (("&lt;", "<"), ("&gt;", ">"), ("&quot;", '"'), ("&amp;", "&")),
)

DROP_MARKUP = Step(
    "markup",
    "|".join(f"(?:{each})" for each in _IS_HTML),
    (
        (r"(?s)<!--.*?(?:-->|\z)|<!\[[^<>]*>", ""),
        *(
            (rf"(?is){_tag(name, '')}.*?</{name}\s*>", "")
            for name in ("head", "style", "script", "xml")
        ),
        (_tag(_INLINE), ""),
        (rf"{_tag(_SPACED)}|&nbsp;", " "),
        (_QUOTE_DIVIDER, "<br><br>"),
        (_tag("blockquote", ""), f"<br><br>{OPEN}"),
        (_tag("blockquote", "/"), f"{CLOSE}\n"),
        (rf"(?:\s*{_tag(_BLOCKS)})+\s*", "\n"),
        (rf"{_BREAK}\n?|{_tag('p')}", "\n"),
        (r"(?m)^[ \t]+", ""),
    ),
)

DECODE_ENTITIES = Step(ENTITIES, ENTITY, ((CUT, ""),))  # The graph cuts the text at entities.
# Browsers read the numbers from 128 to 159 as Windows-1252.
_NAMES = (*name2codepoint, "apos", *(f"#{code}" for code in range(128, 160)))
NAMED_ENTITIES = tuple((f"&{name};", unescape(f"&{name};")) for name in sorted(_NAMES))

DROP_QUOTE_MARKS = Step("quote marks", f"[{OPEN}{CLOSE}]", ((f"[{OPEN}{CLOSE}]", ""),))
