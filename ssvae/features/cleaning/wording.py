"""What mail programs and companies write around a message, in the commoner languages."""

# Before a quote: "On 3 March at 10:15, Ann <ann@example.org> wrote:".
ON = "On|Am|Le|El|Il|Em|No dia|Op|Den|På|W dniu|Dnia|Dne|Pada|Vào"
WROTE = (
    "wrote|writes|schrieb|a écrit|escribió|ha scritto|escreveu|schreef|geschreven|skrev|kirjoitti"
    r"|napisał(?:a|\(a\))?|pisze|napsal(?:a|\(a\))?|yazdı|a scris|írta|έγραψε|пишет"
    r"|писал(?:а|\(а\))?|写道|寫道|書きました|のメール|작성|כתב|كتب|menulis|đã viết"
)
ORIGINAL = (
    "original message|reply message|ursprüngliche nachricht|original-nachricht|message d['’]origine"
    "|message original|mensaje original|messaggio originale|mensagem original"
    "|oorspronkelijk bericht|ursprungligt meddelande|oprindelig meddelelse|opprinnelig melding"
    "|wiadomość oryginalna|исходное сообщение|原始邮件|元のメッセージ"
    "|(?:please )?(?:type your reply|reply|write) above this line"
)
FORWARDED = (
    "forwarded message|weitergeleitete\\w* nachricht|message (?:transféré|réexpédié)"
    "|mensaje reenviado|messaggio inoltrato|mensagem encaminhada|doorgestuurd bericht"
    "|пересылаемое сообщение|转发的?邮件|転送されたメッセージ"
)
FORWARD_PREFIX, REPLY_PREFIX = "fwd?|wg|tr|rv|enc", "re|aw|sv|antw|odp"

# Headers.
FROM = "From|Von|De|Da|Van|Från|Fra|Od|От|Kimden|Lähettäjä|发件人|寄件者|差出人|보낸 사람"
SENT = (
    "Sent|Gesendet|Envoyé|Enviad[oa](?: el| em)?|Inviato|Verzonden|Skickat|Sendt|Wysłan[oe]"
    "|Отправлено|Gönderildi|Lähetetty|发送时间|寄件日期|送信日時|보낸 날짜"
)
DATE_OR_TO = (
    "Date|Datum|Fecha|Data|Dato|Дата|日期|To|An|À|A|Para|Aan|Till?|Do|Кому|Kime|收件人|宛先"
    "|받는 사람|C[cC]|Reply-To|Importance"
)
SUBJECT = (
    "Subject|Betreff|Objet|Asunto|Oggetto|Assunto|Onderwerp|Ämne|Emne|Temat|Тема|Konu|Aihe"
    "|主题|主旨|件名|제목"
)

# Signatures.
SIGN_OFF = (
    "(?:(?:with |very )?(?:best|kind|kindest|warm|warmest|many) |thanks (?:and|&) )?"
    "(?:regards|wishes|thanks)|best|all the best|cheers|thank you|thanks in advance"
    "|(?:yours )?(?:sincerely|faithfully)|yours truly|mit freundliche[nm] gr(?:ü|u)(?:ß|ss)(?:en)?"
    "|(?:viele|beste|freundliche|liebe) grü(?:ß|ss)e|(?:bien )?cordialement|(?:un )?saludos?"
    "|atentamente|(?:cordiali|distinti) saluti|atenciosamente|cumprimentos"
    "|met vriendelijke groet(?:en)?|med vänliga? hälsning(?:ar)?|med ve[n]+lig hilsen|pozdrawiam"
    "|с уважением"
)
SENT_FROM = (
    "Sent (?:from|via|with)(?: my| the)?|Get|Von meinem|Gesendet von|Envoyé (?:de|depuis)(?: mon)?"
    "|Enviado (?:desde|do|de)(?: mi| meu)?|Inviato da(?:l mio)?|Ver(?:zonden|stuurd) vanaf mijn"
)
DEVICE = (
    "iPhone|iPad|Android|Samsung|Galaxy|BlackBerry|Huawei|Outlook|Yahoo|Gmail|Proton|Mail|Windows"
    "|iOS|(?:smart|cell)?phone|mobile|device"
)

# Warnings about mail from outside, and legal footers.
THIS_MAIL = (
    "(?:this|diese|ce|cet|este|esta|quest[oa]|deze|dit) "
    "(?:e-?mail|mail|(?:electronic )?message|communication|transmission|nachricht|courriel|mensaje"
    "|correo|mensagem|messaggio|bericht)"
)
HEADING = (
    "caution|warning|attention|alert|notice|note|important|disclaimer|confidential(?:ity)?|legal"
    "|security|external(?: e-?mail| sender| message)?|achtung|vorsicht|hinweis|avertissement"
    "|atención|precaución|aviso|atenção|attenzione|let op"
)
OUTSIDE = "outside|external|au(?:ß|ss)erhalb|extern|extérieur|fuera de|fora d[ao]|estern[oa]|buiten"
# Orders that a customer would not give.
ADVICE = (
    r"(?:do not|don['’]t|never) (?:click|open|follow|reply)\S* (?:\S+ ){0,3}(?:link|attach|file)"
    r"|be (?:careful|cautious) (?:\S+ ){1,3}(?:link|attach)|(?:use|exercise|with) (?:\w+ )?caution"
    "|before (?:you )?(?:click|open)|unless you (?:recogni|know|trust)|(?:verify|check) the sender"
    "|never share your|(?:klicken|öffnen) sie|ne cliquez|n['’]ouvrez|no (?:haga clic|abra)"
    "|não (?:clique|abra)|non (?:cliccare|aprire)|klik niet|open geen"
)
MORE_ADVICE = (
    f"{ADVICE}|suspicious|phishing|the sender|content is safe|(?:service|help) ?desk|absender"
    "|expéditeur|remitente"
)
SECRET = "confiden[tc]i|privileged|vertraulich|riservat|vertrouwelijk"
ADDRESSEE = (
    "intended (?:only|solely|exclusively|for|recipient)|(?:only|solely|exclusively) for|addressee"
    "|if you (?:are not|(?:have )?received)|adressat|empfänger|irrtümlich|destinat[aá]|par erreur"
    "|por error|geadresseerde|notify (?:us|the sender)"
)
FOOTER = (
    "if you are not the (?:intended|named) (?:recipient|addressee)"
    f"|if you (?:have )?received? {THIS_MAIL} (?:in error|by mistake)"
    "|please consider the environment before printing"
    f"|{THIS_MAIL} has been (?:scanned|checked) for viruses"
    f"|you (?:received|are receiving) {THIS_MAIL} because|to unsubscribe from (?:this|these|our)"
    "|you don['’]t often get email from|.*registered in (?:england|scotland).*registered office"
)
