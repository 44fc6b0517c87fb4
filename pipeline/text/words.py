"""Words in any script: splitting, folding, stop words, stems, and whether a text is English.

Hooks import this, so its patterns are compiled on first use.
"""

import re
import unicodedata
from functools import lru_cache

# These only ask or connect. "New", "first" and "note" say little about a note, and much in a question.
_ASKING = """
a about also an and any are as at be been being both but by can could did do does ever for from had has have he her him
his how i if in into is it its many me much my of on or our s she should so some t than that the their them then there
these they this those to was we were what when where which who whom whose why will with would you your
"""
_VAGUE = """
above actually after again against all almost already although always am another anything around back because before
below between cannot doing done down during each either else enough even every everything few first get gets getting
give go goes going good got having here hers however instead itself just keep know last less let like link links look
lot made make makes masked may maybe might more most must need needs never new next no nor not note notes nothing now
off often once one only onto other others out over own per perhaps quite rather really redacted said same say says see
seems several shall since someone something still such take thing things think though three through time today too two
under until up upon us use used uses using very via want wants way well whether while within without yes yet
aber auch dass diese dieser eine einem einen einer haben nach nicht noch oder sich sind werden wird
avec cette comme dans elle mais nous plus pour sont tout vous être
como esta este para pero porque sobre también tiene
alla anche come dalla degli della delle essere nella ogni questa questo sono tutti viene
"""
# As `words_of` gives them. Some mean something in English ("van", "hat", "os"), so they are no stop words.
_FOREIGN = """
als auf aus bei beim bis das dem den der des ein er es fur gibt hat ich im ist kann mehr mit muss nur seit sie soll
uber um und vom von vor wie wir zu zum zur
au aux ce ces de du en est et il je la le les ne ou par pas que qui sa se ses sur un une
al con del el ha las lo los mas mi muy por si sin su una ya
che chi ci da dal dei di e ed gli ma nel non piu puo sul uno
ao com dos em foi na nao os sao ser uma
aan bij dat een het ik maar met naar niet om ook op te van voor zijn
ale czy dla jak jest juz nie od po tak ten ze
бы был вот для его если есть же за из или как мы на не но он она от по при так то уже что это в и к о с у я
的 了 是 在 和 我 有 不 也 就 都 要 这 一 个 们 我们 一个 可以 の に は を が と で た し て い す ます です
"""

FUNCTION_WORDS = frozenset(_ASKING.split())
STOPWORDS = FUNCTION_WORDS | frozenset(_VAGUE.split())
FOREIGN_WORDS = frozenset(_FOREIGN.split())
OPENING_LETTERS = 5

# The short ones are words in other languages too: "was", "in", "is", "me".
_ONLY_ENGLISH = {"the", "and", "how", "who", "why", *(word for word in FUNCTION_WORDS if len(word) > 3)} - {
    "also",
    "will",
}
_WORDS_THAT_SHOW_A_LANGUAGE = 4

# Thai, Lao, Burmese, Khmer, Japanese and Chinese are written without spaces, and Korean joins its particles on.
_UNSPACED = (
    "[\u0e01-\u0eff\u1000-\u1049\u1780-\u17d3\u3005\u3041-\u30fa\u30fc\u3400-\u9fff\uac00-\ud7a3\U00020000-\U0003134f]+"
)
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


def joined_up(text: str) -> str:
    """With a word added for what splitting tears apart: a version such as `v2.10.3`, and a word with a joiner in it."""
    added = []
    for number in re.findall(r"[0-9](?<![0-9].)[0-9]{0,8}(?:\.[0-9]{1,9}){1,5}", text):
        parts = number.split(".")
        added += ["x".join(parts[:count]) for count in range(2, len(parts) + 1)]
    if "\u200c" in text or "\u200d" in text:
        added += [bare for word in text.split() if (bare := word.replace("\u200c", "").replace("\u200d", "")) != word]
    return " ".join([text, *added])


def searchable(text: str) -> str:
    """For a tokenizer that splits at spaces: the words of `words_of`, and what else someone may search for."""
    text = spelled_out(joined_up(text))
    if text.isascii():
        return text
    return re.sub(_UNSPACED, lambda run: f" {_pairs(run[0])} {run[0][-1]} ", folded(text))


def words_of(text: str) -> list[str]:
    """Folded runs of letters and digits. A script without spaces gives overlapping pairs of characters."""
    if text.isascii():
        return re.findall("[a-z0-9]+", text.lower())
    return _split(re.sub(_UNSPACED, lambda run: f" {_pairs(run[0]) or run[0]} ", folded(text)))


def as_spelt(text: str) -> list[str]:
    """Runs of letters and digits, unchanged. A script without spaces gives each run whole."""
    if text.isascii():
        return re.findall("[A-Za-z0-9]+", text)
    return _split(re.sub(_UNSPACED, r" \g<0> ", text))


def _split(text: str) -> list[str]:
    # Marks count as letters: in Indic scripts they are the vowels.
    signs = {ord(sign): " " for sign in set(text) if unicodedata.category(sign)[0] not in "LNM"}
    return text.translate(signs).split()


def _pairs(run: str) -> str:
    return " ".join(map(str.__add__, run, run[1:]))


def is_unspaced(word: str) -> bool:
    return not word.isascii() and re.match(_UNSPACED, word) is not None


def without_addresses(text: str) -> str:
    return re.sub(r"\b\w{1,10}://\S+", "", text)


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


@lru_cache(maxsize=20_000)
def stem(word: str) -> str:
    """A form that the inflections of an English word share, as do the cases of a Russian or Ukrainian one."""
    if not word.isalpha():
        return word
    if not word.isascii():
        return re.sub(r"(?<=...)(?:[аеиоуыэюяіь]+[мх]?и?|[ое]в|[ое]го)$", "", word[:30])
    bare = re.sub(r"(?<=...)(?:ations?|ings?|ie[sd]|ed|es|(?<!s)s|e|y)$", "", word[:30])
    return re.sub(r"(?<=..)(?:(.)\1|at)$", r"\1", bare)


def opening(word: str, letters: int = OPENING_LETTERS) -> str:
    """Stands in for the stem in any language, where it does little harm to take "general" for "generate"."""
    # In a short Russian word the case ending comes before the fifth letter.
    return (word if word.isascii() else stem(word))[:letters]


def is_english(text: str, *, presumed: bool = False) -> bool:
    """A guess by its little words and its letters, which matters because the embedding model knows little else.

    A text of some length must show that it is English, unless that is `presumed`: jotted notes often show no language.
    """
    words = words_of(text)
    foreign = sum(word in FOREIGN_WORDS or not word.isascii() for word in words) + len(re.findall("[À-ž]+", text))
    english = sum(word in FUNCTION_WORDS for word in words)
    if presumed:
        return foreign <= max(1, english)
    shows_it = sum(word in _ONLY_ENGLISH for word in words) > len(words) / 50
    return foreign <= english and (shows_it or len(words) < _WORDS_THAT_SHOW_A_LANGUAGE)


def is_latin(text: str) -> bool:
    """Enough for the embedding model to tell a few texts of one language apart."""
    return len(text.encode("ascii", errors="ignore")) > 0.8 * len(text)
