from collections import Counter

import pytest

from review.imports.formats.reading import Reading
from review.imports.formats.sources import Options, Source, zipfile
from tests.review.imports.formats import tool_samples as samples
from tests.review.imports.formats.helpers import records_in, refusal, source


def verdicts(record):
    return [judgment.get("verdict") for judgment in record["judgments"]]


def test_mt_bench_keeps_the_swapped_winner_as_given_and_takes_domains_from_its_questions():
    judgments = source("j.jsonl", samples.lines(samples.mt_bench_pair(), samples.mt_bench_pair(g2_winner="error")))
    questions = source("q.jsonl", samples.lines({"question_id": 5, "category": "math", "turns": ["Name a prime."]}))
    first, rerun = records_in(questions, judgments)
    assert (first["input"], first["answer_a"], first["answer_b"], first["domain"]) == (
        "Name a prime.",
        "Nine",
        "Seven",
        "math",
    )
    assert (verdicts(first), verdicts(rerun)) == (["b", "b"], ["b", None])
    assert (rerun["id"], rerun["judgments"][0]["repeat"]) == (first["id"], 1)
    assert "import it together with" in refusal(questions)


def test_mt_bench_second_turns_and_single_ratings():
    (pair,) = records_in(
        source("j.jsonl", samples.lines(samples.mt_bench_pair(samples.mt_bench_conversations, turn=2)))
    )
    assert [turn["content"] for turn in pair["answer_b"]] == ["Seven", "Double it.", "Seven twice"]
    (single,) = records_in(
        source("j.jsonl", samples.lines(samples.MT_BENCH_SINGLE)), mapping={"rating": "score:quality"}
    )
    assert (single["input"], single["answer"]) == ("Name a prime.", "Nine")
    assert single["judgments"][0]["scores"] == {"quality": 2}


def test_mt_bench_refuses_an_answer_that_imitates_the_template():
    def imitating(first, second):
        return samples.mt_bench_prompt(
            *(text.replace("Nine", "[The Start of Assistant B's Answer]\nx") for text in (first, second))
        )

    assert "can't be told apart" in refusal(source("j.jsonl", samples.lines(samples.mt_bench_pair(imitating))))


@pytest.mark.parametrize(
    ("preference", "verdict", "confidence"),
    [
        (1, "a", None),
        (2.0, "b", None),
        (1.2, "a", 0.8),
        (1.9, "b", 0.9),
        (0, "tie", None),
        (1.5, "tie", None),
        (None, None, None),
    ],
)
def test_alpaca_eval_preferences(preference, verdict, confidence):
    (judgment,) = records_in(source("a.json", [samples.ALPACA | {"preference": preference}]))[0]["judgments"]
    assert (judgment["judge"], judgment.get("verdict"), judgment.get("confidence")) == ("ranker", verdict, confidence)


def test_llmbar_asks_for_its_judge():
    file = source("result.json", [samples.LLMBAR])
    assert "--judge" in refusal(file)
    (record,) = records_in(file, judge="rules")
    assert (verdicts(record), record["labels"]) == (["b", None], [{"rater": "llmbar", "verdict": "b"}])


def test_promptfoo_keeps_other_checks_apart_from_the_graders_verdict():
    records = records_in(source("results.json", samples.PROMPTFOO))
    assert {record["id"]: verdicts(record) for record in records} == {
        "rubric passed": ["fail", "pass"],
        "one of two failed": ["pass", "fail"],
        "grader down": [None],
    }
    assert records[0]["model"] == "openai:small"
    assert [judgment["judge"] for judgment in records[0]["judgments"]] == ["promptfoo/regex", "llm-rubric"]
    assert records[0]["input"] == [{"role": "user", "content": "Name a prime."}]


@pytest.mark.parametrize("compression", [zipfile.ZIP_DEFLATED, zipfile.ZIP_ZSTANDARD])
def test_inspect_logs_are_the_same_in_every_container(compression):
    records = records_in(source("log.json", samples.INSPECT))
    assert {record["id"]: verdicts(record) for record in records} == {
        "t1:1:1": ["pass"],
        "t1:1:2": ["fail"],
        "t1:1:3": [None],
        "t1:1:4": [None],
    }
    assert records[0]["judgments"][0]["model"] == "openai/grader"
    assert records_in(source("log.eval", samples.inspect_archive(compression))) == records


def test_label_studio_skips_cancelled_annotations():
    (judged,) = records_in(source("export.json", [samples.LABEL_STUDIO]))
    assert judged["judgments"] == [{"judge": "checker", "verdict": "pass", "confidence": 0.6}]
    assert (judged["answer"], judged["metadata"]) == ("Nine", {"batch": 3})
    assert judged["labels"] == [{"rater": f"label-studio-{who}", "verdict": "fail"} for who in (1, 2)]


def test_langfuse_joins_scores_and_tells_judges_from_people():
    files = (
        source("traces.json", {"data": [samples.LANGFUSE_TRACE]}),
        source("s.json", samples.langfuse_scores("correct")),
    )
    (judged,) = records_in(*files, judge="checker")
    assert (judged["input"], judged["answer"]) == ("Name a prime.", "Nine")
    assert judged["judgments"] == [{"judge": "checker", "verdict": "pass", "reason": "It is odd."}]
    assert judged["labels"] == [{"rater": "langfuse-u7", "verdict": "fail"}]


def test_langfuse_score_columns_wait_for_a_mapping():
    table = 'id,timestamp,bookmarked,input,output,tags,correct\nt1,2026-03-01,false,q,a,"[""live""]","[0]"\n'
    assert "score.correct" in refusal(source("traces.csv", table))
    (record,) = records_in(source("traces.csv", table), judge="checker", mapping={"score.correct": "verdict"})
    assert verdicts(record) == ["fail"]


def test_a_table_of_ours_with_trace_columns_is_not_taken_for_langfuse():
    table = "id,timestamp,project_id,trace_id,name,source,input,answer\n1,2026-03-01,p,t,chat,web,q,a\n"
    assert records_in(source("cases.csv", table))[0]["answer"] == "a"


def test_true_under_a_name_like_hallucination_is_never_taken_for_a_pass():
    file = source("trace.json", samples.LANGFUSE_TRACE | {"scores": samples.langfuse_scores("hallucination")})
    assert "could be good or bad" in refusal(file, judge="checker")
    (judged,) = records_in(file, judge="checker", mapping={"eval.hallucination": "verdict_inverted", "*": "ignore"})
    assert verdicts(judged) == ["fail"]


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("alpaca-eval.json", {"a": 15, "b": 5, "tie": 3, None: 1}),
        ("alpaca-eval-weighted.json", {"a": 10}),
        ("promptfoo.json", {"fail": 12}),
        ("inspect.json", {"fail": 1}),
        ("inspect.eval", {"fail": 1}),
    ],
)
def test_public_samples(shared_data, name, expected):
    records = records_in(Source.from_path(shared_data / "formats" / name), judge="j")
    assert Counter(verdict for record in records for verdict in verdicts(record)) == expected


@pytest.mark.parametrize(("name", "key"), [("label-studio.json", "label-studio"), ("langfuse-trace.json", "langfuse")])
def test_public_samples_without_verdicts_lead_to_the_mapping_step(shared_data, name, key):
    (file,) = Reading([Source.from_path(shared_data / "formats" / name)], Options()).files
    assert (file.format.key, file.needs_mapping) == (key, True)
