import base64
import binascii
import html
import json
import random
import textwrap

import pytest
import tensorflow as tf

from ssvae.cli import main
from ssvae.data.examples import Example
from ssvae.features.cleaning.graph import cleaning_graph
from ssvae.features.cleaning.learning import learn_cleaner
from ssvae.features.cleaning.table import CUTTING, make_cleaner
from ssvae.runtime.cleaner import Cleaner, fingerprint, sentence_keys
from ssvae.settings.presets import make_settings
from ssvae.training.corpus import build_corpus

OWN = "my card was charged twice"
NOISE = random.Random(0).randbytes(900)
UUENCODED = "".join(binascii.b2a_uu(NOISE[at : at + 45]).decode() for at in range(0, 290, 45))
OUTLOOK = "From: Ann <ann@example.org>\nSent: 3 March 2025 10:15\nTo: Help\nSubject: Hello\n\nold"
GMAIL = "On Mon, 3 Mar 2025 at 10:15, Ann Lee <ann@example.org> wrote:"
BANNER = (
    "CAUTION: This email originated from outside of the organization. Do not click links or open "
    "attachments unless you recognize the sender and know the content is safe."
)
FOOTER = (
    "This email and any files transmitted with it are confidential and intended solely for the use "
    "of the individual to whom they are addressed. If you are not that person, delete it."
)
DRESSED = {
    "page": "<!DOCTYPE html>\n<HTML><head><title>Mail</title><style><!-- p {x:1} --></style></head>"
    '\n<body>\n  <p class=MsoNormal title="a > b">{}<o:p>&nbsp;</o:p></p></body></HTML>',
    "page cut short": "<html><body><script>if (a<b) go()</script><div>{}</div><!-- [if mso",
    "fragment": '<div dir="ltr"><span style="color:red">{}</span><br></div>',
    "escaped": "&lt;p&gt;{}&amp;nbsp;&lt;/p&gt;",
    "zoho": "{}\n\n---- On Mon, 03 Mar 2025 10:15:00 +0000 Ann <a@b.org> wrote ----\n\nold",
    "no time": "{}\n\nOn Monday, March 3, 2025, Ann Lee wrote:\nold",
    "date alone": "{}\n\nOn 3 March 2025, Support wrote:\nold",
    "address alone": "{}\n\nOn Tuesday, Support <help@example.org> wrote:\nold",
    "subject second": "{}\nFrom: Help <help@example.org>\nSubject: Hello\nDate: 3 March\n\nold",
    "long title": "{}\n\nBest regards\nAnn Lee\nSenior clerk in the payments and billing team",
    "logo": "{}\n[image: Acme logo]",
    "banner, starred": "** This message was sent from outside. Be careful with links. **\n\n{}",
    "banner, unverified": "SECURITY NOTICE: mail from a new address. Check the sender.\n\n{}",
    "list": "{}\n\n__________\nYou received this message because you are in a group.",
    "breaks": "{}<br /><br />",
    "style first": "<style>td {color: red}</style><table><tr><td>{}</td></tr></table>",
    "gmail": f"{{}}\n\n{GMAIL}\n\n> old\n>\n> > older",
    "gmail, wrapped": "{}\n\nOn Mon, Mar 3, 2025 at 10:15\u202fAM Ann <\na@b.org>\nwrote:\n> a",
    "gmail, html": f'<div>{{}}</div><div class="gmail_quote"><div>{html.escape(GMAIL)}<br></div>'
    "<blockquote>old<blockquote>older</blockquote>old</blockquote></div>",
    "apple": "{}\n\nSent from my iPhone\n\n> On 3 Mar 2025, at 10:15, Ann wrote:\n> \n> old",
    "apple, html": '<html><body>{}<br><blockquote type="cite">On 3 Mar 2025, at 10:15, Ann wrote:'
    '<br></blockquote><blockquote type="cite"><div>old</div></blockquote></body></html>',
    "below the quote": f"{GMAIL}\n> old\n\n{{}}",
    "below a blockquote": f"<div>{html.escape(GMAIL)}</div><blockquote>a</blockquote><p>{{}}</p>",
    "unmarked quote": f"{{}}\n\n{GMAIL}\nold",
    "one line": f"{{}} {GMAIL} > old > older",
    "bare quote": "{}\n\n> old\n> older",
    "bare quote above": "> old\n\n{}",
    "usenet": "ann@example.org (Ann Lee) writes:\n>old\n{}",
    "outlook": f"{{}}\n\nGet Outlook for iOS\n________________________________\n{OUTLOOK}",
    "outlook, old": f"{{}}\n-----Original Message-----\n{OUTLOOK}",
    "outlook, mac": "{}\n\nFrom: Ann\nDate: Monday, 3 March\nTo: Help\nSubject: Hello\n\nold",
    "outlook, html": "<div>{}</div><hr><div><b>From:</b> Ann<br><b>Sent:</b> 3 March<br>"
    "<b>To:</b> Help<br><b>Subject:</b> Hello</div><div>old</div>",
    "help desk": "{}\n##- Please type your reply above this line -##\nold",
    "german": "{}\n\nAm 03.03.2025 um 10:15 schrieb Ann <ann@example.org>:\n> alt",
    "german outlook": "{}\n\nVon: Ann\nGesendet: Montag, 3. März\nAn: Hilfe\nBetreff: Hallo\n\nalt",
    "french": "{}\n\nLe lun. 3 mars 2025 à 10:15, Ann <ann@example.org> a écrit\xa0:\nvieux",
    "french outlook": "{}\n\nDe\xa0: Ann\nEnvoyé\xa0: 3 mars\nÀ\xa0: Aide\nObjet\xa0: x\n\nvieux",
    "spanish": "{}\n\nEl lun, 3 mar 2025 a las 10:15, Ann (<ann@example.org>) escribió:\n> viejo",
    "dutch": "{}\n\nOp ma 3 mrt 2025 om 10:15 schreef Ann <ann@example.org>:\n\n> oud",
    "russian": "{}\n\nпн, 3 мар. 2025 г. в 10:15, Ann <ann@example.org>:\n> старое",
    "chinese": "{}\n\nAnn <ann@example.org> 于2025年3月3日周一 10:15写道：\n> 旧",
    "signature": "{}\n\n-- \nAnn Lee\nwe make the best widgets in town",
    "sign-off": "{}\n\nKind regards,\n\nAnn Lee\nHead of Sales | Acme\n+44 7946 0000\nacme.example",
    "banner": f"{BANNER}\n\n{{}}",
    "banner, wrapped": f"{textwrap.fill(BANNER, 60)}\n{{}}",
    "banner, one line": f"{BANNER} {{}}",
    "banner, short": "[EXTERNAL EMAIL] DO NOT CLICK links or attachments\n\n{}",
    "banner, german": "ACHTUNG: Diese E-Mail stammt von einem externen Absender. Vorsicht!\n\n{}",
    "footer": f"{{}}\n\nCONFIDENTIALITY NOTICE: {textwrap.fill(FOOTER, 72)}",
    "footer, one line": f"{{}} {FOOTER}",
    "footer, french": "{}\n\nCe message est confidentiel et réservé à ses destinataires. Merci.",
    "everything": f"<p>{BANNER}</p><p>{{}}</p><p>Thanks,<br>Ann</p><p>{FOOTER}</p><p>{OUTLOOK}</p>",
    "base64": f"{{}}\n{base64.encodebytes(NOISE[:-1]).decode()}",
    "mime": "{}\n--b1\nContent-Type: image/png;\n name=a.png\nContent-Transfer-Encoding: base64"
    f"\n\n{base64.encodebytes(NOISE).decode()}",
    "image": f"{{}} [cid:a.png@01D] data:image/png;base64,{base64.b64encode(NOISE).decode()}",
    "uuencoded": f"{{}}\nbegin 644 a.gif\n{UUENCODED}`\nend",
}
ORDINARY = [
    "",
    "  two lines,\r\n\r\n\r\nand\xa0odd spaces \n",
    "if a < b and c > d, is x<y and z>w?",
    "How do I centre a <div> in a <td>?",
    "<script> tag does not load List<String>",
    'Why does <div class="x">this</div> not show?',
    "Replace <br> with a line break",
    "My page:\n```\n<html><body>hi</body></html>\n```",
    "R&D at AT&T; see ?a=1&b=2; &unknown;",
    "It fails:\n\n> x <- 1\n> print(x)",
    "Try this\n\n>>> import this",
    "> 5 items are missing\n\nplease send them",
    "On 3 March 2024 the landlord wrote: you must leave. Is that legal?",
    "Book a flight\n\nFrom: London\nTo: Paris\nDate: 3 May",
    "Hi\nThanks\nbut my card is still blocked",
    "Order 12\n--\nplease cancel it before it ships",
    "Hi,\nThis email came from outside the company and looks odd.\nIs it safe?",
    "Hi,\n\nThis message is confidential: I want to report my manager.",
    "Important: change my email unless you did.\nI do not open the app much, so take care.",
    "No refund yet. On 3 March at 10:15 your agent wrote: it is on its way. Where is it?",
    "Hello\nThanks\nAlso, my card is blocked",
    "External email\nnone has come since Monday",
    "Warning: external drive not found\nwhat now?",
    "The parcel\nSent from my home in Leeds",
    "ACGT" * 100,
    f"{GMAIL}\n> all of it is a quote",
    "Re: my card\n> all of it is a quote",
    f"Question\n{GMAIL}\n> all of the body is a quote",
    "Problem with my account\n> all of the body is a quote",
    f"Question\n{OUTLOOK}",
    "Hi,\n\nThis message is about an unauthorized charge. I use the card only for food.",
    "<input> and <label></label>",
    "<div> inside <a></a>",
    FOOTER,
]
CLEANER = make_cleaner()


@pytest.mark.parametrize("kind", DRESSED)
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_only_the_writers_own_words_are_left(kind, line_end):
    assert CLEANER.clean(DRESSED[kind].replace("{}", OWN).replace("\n", line_end)) == OWN


@pytest.mark.parametrize("text", ORDINARY)
def test_an_ordinary_text_stays_byte_for_byte(text):
    assert CLEANER.clean(text) == text


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("Refund\n<html><body><p>a</p><p>b<i>c</i></p></body></html>", "Refund a bc"),
        (
            "<p>use &lt;div&gt; if a &lt; b, or List<String></p>",
            "use <div> if a < b, or List<String>",
        ),
        ("<html><body><img src=a.png></body></html>", ""),
        (f"{GMAIL}\n> first?\nyes\n> second?\nno", "yes no"),
        (f"<div>{html.escape(GMAIL)}</div><blockquote>old</blockquote>", f"{GMAIL} old"),
        ("a\n\nThanks,\nAnn\n\nPS please close my account too", "a PS please close my account too"),
        (f"FW: card\nsee below\n\n{OUTLOOK}", "FW: card see below Hello old"),
        (f"FYI\n\n--- Forwarded message ---\n{OUTLOOK}", "FYI --- Forwarded message --- Hello old"),
        (OUTLOOK, "Hello old"),
        (f"Help\n{GMAIL}\n> old\n\nit broke", "Help it broke"),
        ("<div>Cancel it</div><blockquote>old</blockquote>", "Cancel it"),
        (f"<div>Cancel it</div><hr><div>{html.escape(OUTLOOK)}</div>", "Cancel it"),
        ("<p> a </p>", "a"),
        (f"Bug: it crashes\n\n{OUTLOOK}", "Bug: it crashes"),
    ],
)
def test_what_is_part_of_the_message_stays(text, words):
    assert CLEANER.clean(text).split() == words.split()


def test_entities_are_read_as_python_reads_them():
    text = "I&#39;m &eacute;&euro;&#146;&#x41F;&#1055;&#X1f600; &amp;lt; &apos;&#0065;"
    assert CLEANER.clean(text) == html.unescape(text)
    assert CLEANER.clean("a&#0;&#xD800;&#9999999;b") == "a   b"


def test_the_graph_agrees_with_python_on_any_text():
    chance = random.Random(0)
    repeated = ["Acme cares about you, 24/7.", "Écrivez à help@example.org vite", "长" * 200]
    known = [fingerprint(sentence_keys(each, CUTTING)[0]) for each in repeated]
    cleaner = Cleaner.from_json(json.loads(json.dumps(make_cleaner(known).as_json())))
    whole = [*DRESSED.values(), *ORDINARY, *repeated * 5]
    odd = [
        *"\n\r\t >\0\ufdd0\ufdd1\ufdd2\ufdd3\ufeff😀。",
        "&#x1F600;",
        "&#150;",
        "&#55296;",
        "&pi;",
    ]

    def piece():
        text = chance.choice(chance.choice([whole, whole, odd]))
        start = chance.choice([0, 0, chance.randint(0, len(text))])
        return text[start : chance.choice([None, None, start + chance.randrange(80)])]

    joints = ["", " ", "\n", "\n\n"]
    texts = whole + [
        chance.choice(joints).join(piece() for _ in range(chance.randint(1, 5)))
        for _ in range(1500)
    ]
    expected, graph = cleaner(texts), cleaning_graph(cleaner)
    assert [text.decode() for text in graph(texts).numpy()] == expected
    assert sum(map(str.__ne__, expected, CLEANER(texts))) > 100
    assert graph(tf.constant([], tf.string)).shape == [0]
    assert graph([b"<p>\xff a</p>", b""]).numpy().tolist() == ["\ufffd a".encode(), b""]


def dressed(examples, dress):
    return [row._replace(text=dress(index, row)) for index, row in enumerate(examples)]


def test_a_sentence_that_many_texts_repeat_goes_and_leaves_no_trace(make_corpus):
    def dress(index, row):
        return f"Case {index} was opened by u{index}@example.org with Xk9fooBar. {row.text}"

    plain = make_corpus()
    examples = dressed(plain, dress)
    cleaner = learn_cleaner(examples)
    assert cleaner == learn_cleaner(reversed(examples))
    assert cleaner([dress(999, row) for row in plain]) == [row.text for row in plain]
    assert cleaner.clean(alone := dress(1, Example("", None))) == alone
    assert "fooBar" not in json.dumps(cleaner.as_json())
    assert learn_cleaner(plain) == CLEANER
    assert learn_cleaner(plain[:5], earlier=cleaner) == cleaner


@pytest.mark.parametrize(
    ("has_line", "goes"),
    [
        (lambda index, row: index % 2, True),
        (lambda index, row: index % 3 == 0, False),  # one class
        (lambda index, row: index % 3, False),  # all but one
        (lambda index, row: row.label is None and index % 2, False),  # nobody can tell
    ],
)
def test_a_repeated_line_stays_if_it_may_tell_the_class(make_corpus, has_line, goes):
    line = "Sent through the web form\n"
    examples = dressed(make_corpus(), lambda at, row: line * bool(has_line(at, row)) + row.text)
    assert (learn_cleaner(examples).clean(line + OWN) == OWN) == goes


def test_copies_of_a_text_are_no_boilerplate(make_corpus):
    copies = [
        Example(f"Order {number} is late again.\nWhere is it now?", None) for number in range(900)
    ]
    assert learn_cleaner(make_corpus() + copies) == CLEANER


def test_check_shows_a_text_before_and_after(tmp_path, write_examples, capsys):
    path = str(write_examples(tmp_path / "a.jsonl", [Example("<p>a</p>", "x"), Example("b", "y")]))
    assert main(["check", path]) == 0
    shown = capsys.readouterr().out
    assert "1 of 2 texts" in shown
    assert "before: '<p>a</p>'\n  after:  'a'" in shown
    assert main(["check", path, "--raw-text", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["cleaning"]["changed"] == 0


def test_training_reads_what_the_model_will(make_corpus, tmp_path):
    plain = make_corpus()
    pages = dressed(plain, lambda _, row: f"<p>Sent through the web form</p><p>{row.text}</p>")

    def read(examples, name, **choices):
        (tmp_path / name).mkdir()
        settings = make_settings({"encoder": "auto"}, choices)
        corpus = build_corpus(iter(examples), settings, tmp_path / name)
        return corpus.words, corpus.labeled_ids.to_list(), corpus.some_texts()

    assert read(pages, "pages") == read(plain, "plain")
    assert pages[0].text in read(pages, "raw", raw_text=True)[2]


def test_quotes_stay_only_where_they_tell_the_class(make_corpus):
    plain = make_corpus()
    forum = dressed(plain, lambda _, row: f"{GMAIL}\n> {row.text}\n\nI agree")
    tickets = dressed(plain, lambda at, row: f"{row.text}\n\n{GMAIL}\n> {plain[at // 3].text}")
    assert plain[0].text in learn_cleaner(forum).clean(forum[0].text)
    assert learn_cleaner(tickets) == CLEANER
