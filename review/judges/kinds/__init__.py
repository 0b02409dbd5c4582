"""The kinds of judge that are made of other judges. A new kind is a file here, and its line in `COMPOSITES`."""

from review.judges.kinds.cascade import Cascade
from review.judges.kinds.composite import Composite
from review.judges.kinds.cut import Cut
from review.judges.kinds.reading import Reading
from review.judges.kinds.team import Team

COMPOSITES: dict[str, type[Composite]] = {
    "cascade": Cascade,
    "cut": Cut,
    "reading": Reading,
    "team": Team,
}
