from calibration.stats.grouping import group_notes, since_last_new
from tests.builders import read_jsonl


def grouped(*notes):
    return {frozenset(group.members): group.name for group in group_notes(dict(enumerate(notes)), {})}


def test_notes_are_grouped_by_what_went_wrong():
    groups = grouped(
        "Wrong baggage fee",
        "Charged a baggage fee to a gold member",
        "The baggage fee was wrong",
        "Cancelled without confirmation",
        "Booked with no confirmation",
        "The source doesn't say that",
        "His age is never mentioned",
        "Lovely weather",
    )
    assert groups.keys() == {frozenset({0, 1, 2}), frozenset({3, 4}), frozenset({5, 6})}
    assert groups[frozenset({0, 1, 2})] == "Baggage fee"


def test_odd_notes_make_no_group():
    assert grouped() == grouped("", "") == grouped("???", "12", "not") == grouped("Only one") == {}


def test_an_unsorted_case_may_be_of_a_new_kind():
    assert since_last_new([{1}, set(), {1}, {2}, set(), {1, 2}]) == (2, 1)
    assert since_last_new([{1}, {1}, None, set()]) == (1, 0)


def test_faithbench_is_grouped_by_complaint_and_not_by_news_story(shared_data):
    records = [each for each in read_jsonl(shared_data / "faithbench.jsonl") if each["labels"][0].get("reason")]
    notes = {at: each["labels"][0]["reason"] for at, each in enumerate(records)}
    groups = group_notes(notes, {at: each["context"] + each["answer"] for at, each in enumerate(records)})
    assert sum(len(group.members) for group in groups) > len(notes) / 2
    for group in groups:
        assert len({records[at]["context"] for at in group.members}) > len(group.members) / 4, group.name
