"""What the router knows before it has seen any vault."""

# Learned as belonging to no project. Without them, a new vault could not tell a shared topic from a shared tone.
BACKGROUND = (
    "I need to think about this again next week and decide what we should do.",
    "A few notes from today: it was not what I had expected, but there is still time for that.",
    "To do: call them back, ask about it on Monday, and finish the rest when you can.",
    "This project is in progress. The plan is to get the first part done, and then start on the next.",
    "Here is an idea that might be worth a look, with some of the things they have said so far.",
)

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
SUBJECTS = tuple(subject.strip() for subject in _SUBJECTS.split(","))

# The embedding model knows only English. Other languages are matched by words, and these would match anything.
FOREIGN_FUNCTION_WORDS = """
als auf aus bei beim bis das dem den der des ein er es für gibt hat ich im ist kann mehr mit muss nur seit sie soll
über um und vom von vor wie wir zu zum zur
au aux ce ces de des du elle en est et il je la le les ne ou par pas que qui sa se ses sur un une
al con del el ha las lo los más mi muy por si sin su una ya
che chi ci da dal dei di è ed gli ma nel non per più può sul uno viene
ao com das dos em foi na não no os são ser um uma
aan bij dat een er het ik maar met naar niet om ook op te van voor zijn
ale czy dla jak jest już nie od po się są tak ten że
бы был вот для его если есть же за из или как мы на не но он она от по при так то уже что это в и к о с у я
的 了 是 在 和 我 有 不 也 就 都 要 这 一 个 们 我们 一个 可以 の に は を が と で た し て い す ます です
"""
