"""Sentences about nothing, which the router learns as belonging to no project.

Without them, a new vault could not tell a shared topic from a shared language or a shared tone.
"""

ENGLISH = (
    "I need to think about this again next week and decide what we should do.",
    "A few notes from today: it was not what I had expected, but there is still time for that.",
    "To do: call them back, ask about it on Monday, and finish the rest when you can.",
    "This project is in progress. The plan is to get the first part done, and then start on the next.",
    "Here is an idea that might be worth a look, with some of the things they have said so far.",
)
BACKGROUND = (
    *ENGLISH,
    "Ich muss nächste Woche noch einmal darüber nachdenken, was wir mit den Sachen machen und wie es weitergeht.",
    "Il faut que je pense à cela la semaine prochaine, pour décider avec les autres de ce que nous allons faire.",
    "Tengo que pensar en esto la semana que viene y decidir con los demás lo que vamos a hacer para una parte.",
    "Devo pensare di nuovo a questo la prossima settimana e decidere con gli altri che cosa fare per il resto.",
    "Preciso pensar nisso na próxima semana e decidir com os outros o que não vamos fazer para uma parte.",
    "Ik moet hier volgende week nog eens over nadenken en met de anderen beslissen wat we van het geheel gaan doen.",
    "Muszę o tym pomyśleć w przyszłym tygodniu i zdecydować z innymi, co się da zrobić, a czego nie.",
    "Мне нужно подумать об этом на следующей неделе и решить с остальными, что мы будем делать, а что нет.",
    "我下周需要再想一想这个问题，然后和大家一起决定我们要做的是什么。",
    "来週もう一度このことについて考えて、何をするかをみんなで決めたいと思います。",
    "다음 주에 이것에 대해 다시 생각해 보고 우리가 무엇을 할지 결정해야 합니다.",
)
