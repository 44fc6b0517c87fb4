"""Words."""

import re
import unicodedata

_ENGLISH = """
a about above actually after again against all almost already also although always am an and another any anything are
around as at back be because been before being below between both but by can cannot could did do does doing done down
during each either else enough even ever every everything few first for from get gets getting give go goes going good
got had has have having he her here hers him his how however i if in instead into is it its itself just keep know last
less let like link links look lot made make makes many masked may maybe me might more most much must my need needs never
new next no nor not note notes nothing now of off often on once one only onto or other others our out over own per
perhaps quite rather really redacted said same say says see seems several shall she should since so some someone
something still such take than that the their them then there these they thing things think this those though three
through time to today too two under until up upon us use used uses using very via want wants was way we well were what
when where whether which while who whom whose why will with within without would yes yet you your
"""
_OTHER_LANGUAGES = """
aber auch dass diese dieser eine einem einen einer haben nach nicht noch oder sich sind werden wird
avec cette comme dans elle mais nous plus pour sont tout vous être
como esta este para pero porque sobre también tiene
alla anche come dalla degli della delle essere nella ogni questa questo sono tutti viene
"""

STOPWORDS = frozenset((_ENGLISH + _OTHER_LANGUAGES).split())

# Accents, Hebrew and Arabic vowel signs, soft hyphens and variation selectors: people type words without them.
_OPTIONAL_MARKS = "[\u00ad\u0300-\u036f\u05b0-\u05bd\u05c1\u05c2\u0640\u064b-\u065f\ufe00-\ufe0f]+"
# Unicode does not take these apart. Arabic and Persian keyboards differ in the last four and in the digits.
_PLAIN = (
    {"ı": "i", "ł": "l", "ø": "o", "đ": "d", "ð": "d", "þ": "th", "æ": "ae", "œ": "oe"}
    | {"\u0629": "\u0647", "\u0649": "\u064a", "\u06cc": "\u064a", "\u06a9": "\u0643"}
    | {chr(zero + digit): str(digit) for zero in (0x660, 0x6F0) for digit in range(10)}
)
_INNER_WORD = r"[A-Z](?:(?<=[A-Za-z].)[a-z]{2,}|(?<=[a-z].)[A-Z]+(?![a-z]))"
_LANGUAGES = {"c++": "cpp", "c#": "csharp", "f#": "fsharp"}
_EMOJI = "[\u2600-\u27bf\u2b50\U0001f300-\U0001faff]"
# Articles, conjunctions and prepositions that are written as part of the next word.
_ARABIC_ARTICLES = ("ال", "وال", "بال", "كال", "فال", "لل")
_ARABIC_PARTICLES = ("", *"وبل", *_ARABIC_ARTICLES)
_HEBREW_PARTICLES = ("", *"הובלמשכ", "וה", "מה", "שה")


def folded(text: str) -> str:
    """Without case, accents and the like."""
    bare = re.sub(_OPTIONAL_MARKS, "", unicodedata.normalize("NFKD", text.replace("™", " ")).casefold())
    return re.sub(f"[{''.join(_PLAIN)}]", lambda letter: _PLAIN[letter[0]], unicodedata.normalize("NFC", bare))


def spelled_out(text: str) -> str:
    """With words added for what splitting at spaces and signs would miss: `getUserName`, `C++` and emoji."""
    added = re.findall(_INNER_WORD, text)
    if "++" in text or "#" in text:
        added += [_LANGUAGES[name.lower()] for name in re.findall(r"[CcFf](?<!\w.)(?:#|(?<=[Cc])\+\+)", text)]
    if not text.isascii():
        added += [f"u{ord(emoji):x}" for emoji in re.findall(_EMOJI, text)]
    return " ".join([text, *added])


def other_spellings(question: str) -> list[str]:
    """`wifi` for `wi-fi`, `maxretries` for `max_retries`, `koeln` for `Köln` and `muller` for `Mueller`."""
    spellings = []
    for word in re.findall(r"[^\W\d_]+(?:[-_][^\W\d_]+)*", unicodedata.normalize("NFC", question).lower()):
        joined = word.replace("-", "").replace("_", "")
        with_e = word.replace("ä", "ae").replace("ö", "oe").replace("ü", "ue")
        without_e = re.sub(r"(?<=[^qg][aou])e(?=[^aeiou]\w)", "", word)
        spellings += [folded(other) for other in (joined, with_e, without_e) if other != word]
    return spellings


def with_particles(word: str) -> list[str]:
    """The other forms of an Arabic or Hebrew word. Other words have none."""
    if "\u0621" <= word[0] <= "\u064a":
        bare, particles = re.sub(f"^(?:{'|'.join(_ARABIC_ARTICLES)})(?=..)", "", word), _ARABIC_PARTICLES
    elif "\u05d0" <= word[0] <= "\u05ea":
        bare, particles = re.sub("^\u05d4(?=...)", "", word), _HEBREW_PARTICLES
    else:
        return []
    return [particle + bare for particle in particles if particle + bare != word]


def without_ending(word: str) -> str:
    """A Russian or Ukrainian word without its case ending, which in a short word comes before the fifth letter."""
    return re.sub(r"(?<=...)(?:[аеиоуыэюяіь]+[мх]?и?|[ое]в|[ое]го)$", "", word)
