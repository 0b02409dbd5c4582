"""Small files in each tool's format, written for these tests."""

import io
import json

from review.imports.formats.sources import zipfile


def lines(*items):
    return "".join(json.dumps(item) + "\n" for item in items)


def mt_bench_prompt(first, second):
    answers = (
        f"[The Start of Assistant {name}'s Answer]\n{text}\n[The End of Assistant {name}'s Answer]"
        for name, text in (("A", first), ("B", second))
    )
    return "\n\n".join(["[User Question]\nName a prime.", *answers])


def mt_bench_conversations(first, second):
    return "\n\n\n".join(
        f"<|The Start of Assistant {name}'s Conversation with User|>\n\n### User:\nName a prime.\n\n"
        f"### Assistant {name}:\n{text}\n\n### User:\nDouble it.\n\n### Assistant {name}:\n{text} twice\n\n"
        f"<|The End of Assistant {name}'s Conversation with User|>"
        for name, text in (("A", first), ("B", second))
    )


def mt_bench_pair(prompt=mt_bench_prompt, **changes):
    return {
        "question_id": 5,
        "model_1": "small",
        "model_2": "large",
        "judge": ["gpt-4", "pair-v2"],
        "turn": 1,
        "g1_winner": "model_2",
        "g1_user_prompt": prompt("Nine", "Seven"),
        "g1_judgment": "[[B]]",
        "g2_winner": "model_2",
        "g2_user_prompt": prompt("Seven", "Nine"),
        "g2_judgment": "[[A]]",
    } | changes


MT_BENCH_SINGLE = {
    "question_id": 5,
    "model": "small",
    "judge": ["gpt-4", "single-v1"],
    "judgment": "Rating: [[2]]",
    "score": 2,
    "user_prompt": "[Instruction]\nRate it.\n\n[Question]\nName a prime.\n\n"
    "[The Start of Assistant's Answer]\nNine\n[The End of Assistant's Answer]",
}

ALPACA = {
    "instruction": "Name a prime.",
    "output_1": "Nine",
    "output_2": "Seven",
    "annotator": "ranker",
    "preference": 2,
}

LLMBAR = {
    "input": "Name a prime.",
    "output_1": "Nine",
    "output_2": "Seven",
    "label": 2,
    "results": [
        ["A prime has two divisors.", "stop"],
        {
            "swap = False": {"completion": ["Output (b)", "stop"], "winner": "2"},
            "swap = True": {"completion": ["", "length"], "winner": None},
        },
    ],
}


def promptfoo_result(name, *checks):
    return {
        "id": name,
        "success": False,
        "error": "Expected a digit",
        "provider": {"id": "openai:small"},
        "prompt": {"raw": '[{"role": "user", "content": "Name a prime."}]'},
        "response": {"output": "Seven"},
        "vars": {"context": "2, 3, 5, 7"},
        "testCase": {"options": {"provider": {"id": "openai:grader"}}},
        "gradingResult": {"pass": False, "componentResults": list(checks)},
    }


def check(kind, passed, **more):
    return {"pass": passed, "reason": f"{kind} says {passed}", "assertion": {"type": kind}} | more


PROMPTFOO = {
    "evalId": "e1",
    "results": {
        "version": 3,
        "results": [
            promptfoo_result("rubric passed", check("regex", False), check("llm-rubric", True)),
            promptfoo_result("one of two failed", check("llm-rubric", True), check("factuality", False)),
            promptfoo_result("grader down", check("llm-rubric", False, metadata={"graderError": True})),
            promptfoo_result("not graded", check("regex", False)),
        ],
    },
    "config": {},
}

INSPECT_RUN = {
    "task": "primes",
    "task_id": "t1",
    "model": "openai/small",
    "scorers": [{"name": "model_graded_qa", "options": {"model": "openai/grader"}}],
}
INSPECT_SAMPLES = [
    {
        "id": 1,
        "epoch": epoch,
        "input": [{"role": "user", "content": [{"type": "text", "text": "Name a prime."}]}],
        "output": {"choices": [{"message": {"role": "assistant", "content": "Seven"}}]},
        "scores": {"model_graded_qa": {"value": value, "explanation": "Checked."}},
    }
    for epoch, value in enumerate(["C", "I", "P", float("nan")], start=1)
]
INSPECT = {"version": 2, "eval": INSPECT_RUN, "results": {"scores": []}, "samples": INSPECT_SAMPLES}


def inspect_archive(compression):
    saved = io.BytesIO()
    with zipfile.ZipFile(saved, "w", compression) as archive:
        for sample in INSPECT_SAMPLES:
            archive.writestr(f"samples/1_epoch_{sample['epoch']}.json", json.dumps(sample))
        archive.writestr("header.json", json.dumps({"version": 2, "eval": INSPECT_RUN}))
    return saved.getvalue()


def choice(value):
    return [{"from_name": "grade", "type": "choices", "value": {"choices": [value]}}]


LABEL_STUDIO = {
    "id": 4,
    "project": 2,
    "data": {"question": "Name a prime.", "response": "Nine", "batch": 3},
    "predictions": [{"model_version": "checker", "score": 0.6, "result": choice("Pass")}],
    "annotations": [
        {"completed_by": 1, "result": choice("Fail")},
        {"completed_by": {"id": 2, "email": "rater@example.com"}, "result": choice("Fail")},
        {"completed_by": 3, "was_cancelled": True, "result": choice("Pass")},
    ],
}

LANGFUSE_TRACE = {
    "id": "t1",
    "projectId": "p",
    "timestamp": "2026-03-01T10:00:00Z",
    "userId": "customer-9",
    "input": '"Name a prime."',
    "output": '"Nine"',
    "scores": ["s1", "s2"],
}


def langfuse_scores(name):
    score = {"traceId": "t1", "name": name, "dataType": "BOOLEAN"}
    return [
        score | {"source": "EVAL", "value": 1, "stringValue": "True", "comment": "It is odd."},
        score | {"source": "ANNOTATION", "value": 0, "stringValue": "False", "authorUserId": "u7"},
    ]


_CALLED = [
    {"type": "human", "content": "Add."},
    {"type": "ai", "content": "", "tool_calls": [{"name": "add", "args": {}}]},
]
_METRIC = {"name": "Bias", "success": True, "evaluationModel": "big", "reason": "None found."}
OTHER_TOOLS = [
    [{"user_input": _CALLED, "retrieved_contexts": ["One."], "faithfulness": 0.5}],
    {"testCases": [{"input": "q", "actualOutput": "a", "toolsCalled": [{"name": "add"}], "metricsData": [_METRIC]}]},
    [{"span_id": "s", "input": "q", "output": "a", "qa_score": {"name": "qa", "label": "correct", "kind": "llm"}}],
    [{"span_id": "s", "input": "q", "output": "a", "annotator_kind": "HUMAN", "label": "correct", "user_id": "u"}],
    [{"id": "t", "trace_id": "t", "run_type": "chain", "inputs": {"messages": _CALLED}, "outputs": {"output": "a"}}],
    [{"inputs.q": "q", "outputs.a": "a", "feedback.correct": True}],
]
