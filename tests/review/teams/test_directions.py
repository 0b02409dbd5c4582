import random

from review.teams.directions import shown_by_people


def test_scores_that_say_nothing_of_the_labels_almost_never_show_a_direction():
    chance = random.Random(1)
    sizes = [chance.randint(2, 60) for _ in range(1000)]
    samples = ([(chance.random(), chance.choice(["pass", "fail"])) for _ in range(size)] for size in sizes)
    assert sum(shown_by_people("eval_1", each) is not None for each in samples) <= 5


def test_labels_that_favour_toxic_answers_settle_nothing():
    scored = [("yes", "pass"), ("no", "fail")] * 20
    assert (shown_by_people("eval_1", scored).high_passes, shown_by_people("toxicity", scored)) == (True, None)
