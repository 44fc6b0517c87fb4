"""What the router learns from, as terms and vectors: a bounded choice of the filed notes, what each project says of
itself, and a background that belongs to no project.
"""

import json
from collections import defaultdict
from collections.abc import Sequence
from itertools import chain, islice

import numpy as np

from pipeline.route.learned.examples import FOUND, NO_PROJECT, Example, Project, key_of
from pipeline.route.learned.features import TERM, Features, documents_of, features_of, joined
from pipeline.services.embeddings import VectorCache
from pipeline.text.frontmatter import Note
from pipeline.text.paths import name_of
from pipeline.vault.cache import Cache
from pipeline.vault.state import parse_state

# Learned as belonging to no project. Without them, a new vault could not tell a shared topic from a shared tone.
_BACKGROUND = (
    "I need to think about this again next week and decide what we should do.",
    "A few notes from today: it was not what I had expected, but there is still time for that.",
    "To do: call them back, ask about it on Monday, and finish the rest when you can.",
    "This project is in progress. The plan is to get the first part done, and then start on the next.",
    "Here is an idea that might be worth a look, with some of the things they have said so far.",
)
# Likewise, so that what any two texts of a language have in common is no sign of a project.
_OTHER_LANGUAGES = """
Ich muss nächste Woche noch einmal darüber nachdenken und bis Freitag entscheiden, was wir machen sollen.
Die Notizen von heute: Es war nicht so, wie ich gestern dachte, aber wir haben am Montag noch Zeit, sie zu fragen.
Je dois y réfléchir la semaine prochaine et décider avant vendredi de ce que nous allons faire.
Les notes du jour : ce n'était pas ce que je pensais hier, mais il faut encore leur demander lundi.
Hay que volver a verlo la semana que viene y saber antes del jueves qué vamos a hacer con todo esto.
Las notas de hoy: no era lo que esperaba ayer, pero todavía tenemos tiempo de preguntarles el lunes.
Devo ripensarci la prossima settimana e decidere entro venerdì che cosa dobbiamo fare con gli altri.
Preciso pensar nisso de novo na próxima semana e decidir até sexta-feira o que vamos fazer com eles.
Ik moet er volgende week nog eens over nadenken en voor vrijdag beslissen wat we met het plan gaan doen.
Muszę się nad tym jeszcze zastanowić w przyszłym tygodniu i do piątku zdecydować, co trzeba zrobić.
Нужно ещё раз подумать об этом на следующей неделе и до пятницы решить, что мы будем делать.
今天的情况和我昨天想的不太一样，不过还有时间，下周需要再考虑一下，然后决定我们应该怎么做。
今日は思っていたのと違ったが、まだ時間はあるので、来週もう一度確認して、金曜日までに連絡する必要がある。
오늘은 생각했던 것과 달랐지만 아직 시간이 있으니 다음 주에 다시 확인하고 금요일까지 결정해야 한다.
"""
# A note that is plainly about one of these, which its best project is not, is probably a stray.
_SUBJECTS = """
cooking and recipes, food and drink, doctors and health, exercise and fitness, team sports, family and friends,
children and school, pets and animals, nature and wildlife, gardening and plants, home repairs, housework and chores,
shopping and errands, clothes and fashion, cars and driving, travel and holidays, money and banking,
law and contracts, politics and news, history, philosophy and religion, psychology and feelings, books and literature,
writing, films and television, music, art and crafts, photography and video, games and puzzles, languages,
mathematics, physics and astronomy, chemistry, biology, weather and climate, software development, databases,
servers and networks, web design, machine learning, electronics, business and marketing, work and careers,
meetings and appointments, research and university, parties and gifts, houses and property, sleep and habits
"""

# The number changes whenever features.py would give something else for the same text.
_SHELF = "route.features-2"

# Fitting takes time with the square of the examples, and a first run embeds them all.
MOST_EXAMPLES = 900
_LEAST_A_PROJECT = 8
_STATE_CHARACTERS = 20_000


class Lessons:
    def __init__(
        self, projects: Sequence[Project], examples: Sequence[Example], vectors: VectorCache | None, cache: Cache
    ) -> None:
        said = {project.name: description_of(project) for project in projects}
        self.examples = choose(projects, examples)
        self.described = np.array([bool(text) for text in said.values()], np.float32)
        """For each project, 1 if its STATE.md says anything."""
        parts = [
            self.examples,
            [_text(text, name) for name, text in said.items()],
            [_text("", name) for name in said],
            *(
                list(map(_text, texts))
                for texts in (_BACKGROUND, _OTHER_LANGUAGES.split("\n")[1:-1], _SUBJECTS.split(","))
            ),
        ]
        read = cached_features(list(chain(*parts)), cache)
        self.openings = [note.prose for note in read[: len(self.examples)]]
        in_turn = iter(read)
        self.notes, descriptions, self.names, self.background, languages, self.subjects = (
            documents_of(list(islice(in_turn, len(part))), vectors) for part in parts
        )
        self.known = joined([self.notes, descriptions, self.background, languages])
        """The examples, each project's name with what its STATE.md says, and what belongs to no project."""
        column = {name: number for number, name in enumerate([*said, NO_PROJECT])}
        owners = [*(example.project for example in self.examples), *said]
        owners += [NO_PROJECT] * (len(self.known.terms) - len(owners))
        self.homes = np.array([column[owner] for owner in owners])
        """For each known text, the number of its project. The last number stands for none."""


def _text(text: str, name: str = "") -> Example:
    """As an example, so that its terms are cached too."""
    return Example(key_of(name, Note(text).digest), name, NO_PROJECT, FOUND, lambda: text)


def cached_features(examples: Sequence[Example], cache: Cache) -> list[Features]:
    """Terms are large and quick to count, so the cache holds only those of the last call."""
    keys = [example.key for example in examples]
    known, fresh = cache.get_many(_SHELF, keys), {}
    for example in examples:
        if example.key not in known:
            name, text = name_of(example.path), example.read()
            # Stored under what was really read: a note may have changed or vanished since it was listed.
            known[example.key] = fresh[key_of(name, Note(text).digest)] = _packed(features_of(name, text))
    if fresh:
        cache.put_many(_SHELF, fresh)
        cache.keep_only(_SHELF, keys)
    return [_unpacked(known[key]) for key in keys]


def _packed(features: Features) -> bytes:
    return json.dumps(features[1:]).encode() + b"\n" + features.terms.tobytes()


def _unpacked(data: bytes) -> Features:
    rest, _, terms = data.partition(b"\n")
    return Features(np.frombuffer(terms, TERM), *json.loads(rest))


def choose(projects: Sequence[Project], examples: Sequence[Example]) -> list[Example]:
    """An equal share for each project, the weightiest first. Ties go by digest: a fair sample that stays put."""
    by_project = defaultdict(list)
    for example in sorted(examples, key=lambda example: (-example.weight, example.key, example.path)):
        by_project[example.project].append(example)
    folders = [by_project[project.name] for project in projects]
    # A large Resources folder says little about how many drops are strays.
    folders.append(by_project[NO_PROJECT][: max(_LEAST_A_PROJECT, min(sum(map(len, folders)), MOST_EXAMPLES) // 6)])
    totals = np.minimum.outer(np.arange(1, MOST_EXAMPLES + 1), [len(folder) for folder in folders]).sum(axis=1)
    share = max(_LEAST_A_PROJECT, int((totals <= MOST_EXAMPLES).sum()))
    return [example for folder in folders for example in folder[:share]]


def description_of(project: Project) -> str:
    """The person's own words, without the headings that every STATE.md shares."""
    return "\n".join(item.text for item in parse_state(project.state[:_STATE_CHARACTERS]).items)
