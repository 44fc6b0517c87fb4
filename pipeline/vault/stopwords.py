"""Words too common to say what a note is about."""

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
