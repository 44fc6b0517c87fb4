"""How each language says "by", "on", "next" and "end of". The date library knows its days and months, but not those."""

from collections.abc import Mapping
from typing import NamedTuple


class Wording(NamedTuple):
    """Each field is a pattern for text that is `plainly_spelt`."""

    by: str
    """Before a date, it makes a deadline of it."""
    on: str = ""
    """Before a date, it makes a deadline only in what is known to be a task."""
    next: str = ""
    end: str = ""
    links: str = ""
    """Little words within a date, or between it and `by` or `on`."""
    by_after: str = ""
    more: Mapping[str, str] = {}
    """Words that the library lacks, with their meaning in its terms."""


_ORDINALS = """
    first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth thirteenth fourteenth fifteenth
    sixteenth seventeenth eighteenth nineteenth twentieth
""".split()  # noqa: SIM905
_SPOKEN = {word: f"{day}th" for day, word in enumerate(_ORDINALS, 1)}
_SPOKEN |= {f"twenty[ -]{word}": f"{day}th" for day, word in enumerate(_ORDINALS[:9], 21)}
_SPOKEN |= {"thirtieth": "30th", "thirty[ -]first": "31st"}

_ENGLISH = {
    "eod|cob|end of (?:the )?day": "day's end",
    "tonight|this (?:morning|afternoon|evening)": "0 day ago",
    "tmrw?|tmw|tomorow": "in 1 day",
    "day after tomorrow": "in 2 day",
    "eow": "end, week",
    "eom": "end, month",
    "week after next": "in 2 week",
    "this(?! (?:week|month))|coming": "this",
    "last|past|previous|every|each": "not ahead",
}
_JAPANESE = {
    **{f"{sign}曜日?": day for sign, day in zip("月火水木金土日", "0123456", strict=True)},
    "今夜|今晩|本日|今日中": "0 day ago",
    "あした": "in 1 day",
    "再来週": "in 2 week",
    "(?<![今来0-9])月末": "end, month",
    "今月中": "end, month",
    "毎週": "not ahead",
}
_CHINESE = {
    "下下个?(?=周|星期|礼拜)": "in 2 week",
    "下[个個]?(?=[周週]|星期|[礼禮]拜)": "in 1 week",
    "[这這本][个個]?(?=[周週]|星期|[礼禮]拜)": "0 week ago",
    "[上每][个個]?(?=[周週]|星期|[礼禮]拜)": "not ahead",
    **{f"(?:[周週]|星期|[礼禮]拜){sign}": str(day) for day, sign in enumerate([*"一二三四五六", "[日天]"])},
    "今晚": "0 day ago",
    "明早|明晚": "in 1 day",
    "(?<![个本下0-9])月底": "end, month",
}

WORDINGS = {
    "en": Wording(
        "due|by|deadline|before|no later than|📅|@(?={)",
        "on|until|till|til|expires?",
        "next",
        "end",
        "of|the|on|is|date|noon|midday|midnight|morning|afternoon|evening|night|\\d\\d?(?::\\d\\d)? ?[ap]m",
        more=_ENGLISH | _SPOKEN,
    ),
    "de": Wording(
        "bis|spatestens|frist|fallig|vor dem|abgabe",
        "am|vor",
        "nachste[nrm]?",
        "ende",
        "zum|am|dem|den|der|des|spatestens|ist",
        more={
            "(?:nachste[rn]?|kommende[rn]?) woche": "in 1 week",
            "diese[rn]? woche": "0 week ago",
            "diesen(?! monat)|kommenden": "this",
            "monatsende|ende des monats": "end, month",
            "heute morgen": "0 day ago",
            "letzten|jeden|guten|am(?= morgen)": "not ahead",
        },
    ),
    "fr": Wording(
        "avant|d['’]ici|au plus tard|echeance|date limite",
        "pour|le|jusqu['’](?:a|au)",
        "prochain",
        "fin",
        "le|la|de|du|a|ce",
        "au plus tard",
        {"semaine prochaine": "in 1 week", "ce soir": "0 day ago", "dernier": "not ahead"},
    ),
    "es": Wording(
        "antes del?|para el|para(?= manana| hoy)|a mas tardar|fecha limite|plazo|vence",
        "el|hasta",
        "proximo|que viene",
        "fin(?:al|ales)?",
        "el|la|del?|dia|este",
        "a mas tardar|como (?:muy )?tarde",
        {"semana que viene|proxima semana": "in 1 week", "esta (?:noche|tarde|manana)": "0 day ago"}
        | {"(?:por|de) la manana": "", "pasado manana": "in 2 day", "pasado(?! manana)": "not ahead"},
    ),
    "it": Wording(
        "entro|prima d(?:i|el)|scadenza|scade",
        "per|il",
        "prossim[oa]",
        "fine",
        "il|la|l|di|del|della|questo",
        more={"prossima settimana": "in 1 week", "stasera": "0 day ago", "scors[oa]": "not ahead"},
    ),
    "pt": Wording(
        "ate|antes d[eoa]|prazo|vence",
        "n[ao]|para|dia",
        "proxim[oa]|que vem",
        "fim|final",
        "[oa]|ao|d[eoa]|dia|n?est[ae]",
        more={"semana que vem": "in 1 week", "passad[oa]": "not ahead"},
    ),
    "nl": Wording("uiterlijk|voor", "op|tot", "volgende", "einde?", "op|de|van|aanstaande"),
    "sv": Wording("senast|innan|fore", "pa|till", "nasta", "slutet", "pa|den|av|i"),
    "da": Wording("senest|inden", "pa|til", "næste", "udgangen", "pa|den|af|i"),
    "nb": Wording("senest|innen|før", "pa|til", "neste", "slutten", "pa|den|av|i"),
    "pl": Wording(
        "do|przed|najpozniej|termin",
        "we?|na",
        "przyszł[ya]|przyszłego",
        "konca",
        "dnia|we?|do",
        more={"piatku": "4", "wtorku": "1", "czwartku": "3", "poniedziałku": "0", "jutra": "in 1 day"},
    ),
    "cs": Wording(
        "do|nejpozdeji",
        "ve?",
        "pristi(?:ho)?",
        "konce",
        "do|ve?",
        more={"patku": "4", "ctvrtka": "3", "zitrka": "in 1 day"},
    ),
    "ru": Wording(
        "до|ко?|не позднее|не позже|срок|дедлаин", "во?", "следующ(?:ии|ую|его|еи|ему)", "конц[ау]", "во?|на|числа"
    ),
    "uk": Wording("до|не пізніше|дедлаин", "[ув]", "наступн(?:ии|у|ого|оі)", "кінця", "[ув]|на"),
    "tr": Wording(
        "son tarih",
        "",
        "gelecek|onumuzdeki",
        "sonuna",
        "gunu",
        "\\S{0,4} (?:gunune |tarihine )?kadar",
        {"haftaya": "in 1 week", "yarina": "in 1 day"},
    ),
    "id": Wording("sebelum|paling lambat", "pada", "depan", "akhir", "hari|tanggal"),
    "ja": Wording(
        "期限|締め?切り?|〆切", "", "次", "末", "の|は", "(?:まで(?:に|$)|迄|[がに]?締め?切|必着)", _JAPANESE
    ),
    "zh": Wording(
        "截止(?:日期|时间)?|最晚|最迟", "", "", "底", "的|是", "(?:下班|中午|晚上)?(?:[之以]?前|截止)", _CHINESE
    ),
    "ko": Wording("마감", "", "", "말", "은|는", "까지", {"다음주": "in 1 week", "이번주": "0 week ago"}),
}
