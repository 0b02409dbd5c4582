import json
import random
import socket
import uuid

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from review.cases import patterns
from review.privacy.findings import Dossier, redacted, with_placeholders
from review.privacy.scanner import Scanner


def found(value, **options):
    return [(finding.kind, finding.text) for finding in Scanner(**options).findings(value)]


def cleared(value):
    return redacted(value, with_placeholders({}, found(value)))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Write to jo.b+x@example.com.", "Write to [EMAIL_1]."),
        ("**zoë@corp.internal**", "**[EMAIL_1]**"),
        ("请联系li@example.com谢谢", "请联系[EMAIL_1]谢谢"),
        ("(212) 555-0187 or +44\u00a020\u00a07946\u00a00958", "[PHONE_1] or [PHONE_2]"),
        ("+12125550187 06 12 34 56 80, 001 201-555-0281", "[PHONE_1] [PHONE_2], [PHONE_3]"),
        ("212-555-0187 212-555-0188 / 030 123456", "[PHONE_1] [PHONE_2] / [PHONE_3]"),
        ("иван@пример.рф", "[EMAIL_1]"),
        ("(506) 234-5011", "[PHONE_1]"),
        ("my phone is 2125550187", "my phone is [PHONE_1]"),
        ("4111 1111 1111 1111 and 2223003122003222", "[CARD_1] and [CARD_2]"),
        ("GB82 WEST 1234 5698 7654 32 is mine", "[IBAN_1] is mine"),
        ("SSN 536-22-8726", "SSN [SSN_1]"),
        ("from 203.0.113.9 and 2001:db8::1", "from [IP_1] and [IP_2]"),
        ("my password is hunter42.", "my password is [SECRET_1]."),
        ("postgres://app:s3cretpw@db.example.com/x", "postgres://app:[SECRET_1]@db.example.com/x"),
        ("key AKIA" + "A1" * 8, "key [SECRET_1]"),
    ],
)
def test_personal_data_and_secrets_are_replaced(text, expected):
    assert cleared(text) == expected
    assert found(expected) == []


@pytest.mark.parametrize(
    "text",
    [
        "the 2014-2015 season (1990–2000)",
        "logged at 1700000000 on 2024-03-15 10:30:45, call on 01.02.2024",
        "logo@2x.png",
        "version 1.2.3.4 on 127.0.0.1",
        "p = 0.4111111111111111, total 1 250 000 000",
        "password: required; password = form.password",
        "4111 1111 1111 1112",
        "GB82 WEST 1234 5698 7654 33, 000-22-8726, 300.1.2.3, x@self.weight",
    ],
)
def test_ordinary_text_raises_no_alarm(text):
    assert found(text) == []


def test_one_address_has_one_placeholder_in_every_kind_of_value():
    case = {
        "input": [{"role": "user", "content": "I am A@example.com"}],
        "context": ["b@example.com", "a@example.com wrote"],
        "metadata": {"a@example.com": {"phone": 2125550187, "api_key": "letmein", "turns": 3}},
    }
    assert cleared(case) == {
        "input": [{"role": "user", "content": "I am [EMAIL_1]"}],
        "context": ["[EMAIL_2]", "[EMAIL_1] wrote"],
        "metadata": {"[EMAIL_1]": {"phone": "[PHONE_1]", "api_key": "[SECRET_1]", "turns": 3}},
    }


def test_text_redacted_by_hand_keeps_earlier_placeholders_and_other_words():
    redactions = with_placeholders({"Ann Lee": "[NAME_1]"}, [("name", "Ann")])
    assert redacted("Ann Lee, or ann: Annual fee", redactions) == "[NAME_1], or [NAME_2]: Annual fee"


def test_a_workspace_pattern_is_found_and_cannot_run_away():
    assert found("see cus-123456", patterns={"customer number": r"CUS-\d{6}"}) == [("customer number", "cus-123456")]
    assert found("a" * 100_000, patterns={"runaway": "(a+)+b"}) == []


@pytest.mark.parametrize("pattern", ["(", "a*", r"(?<=x)y", "(a{1000}){1000}"])
def test_an_unusable_pattern_is_refused(pattern):
    with pytest.raises(ValueError, match="pattern"):
        patterns.checked(pattern)


def test_uuids_and_hashes_raise_no_alarm():
    draws = random.Random(1)
    ids = [uuid.UUID(int=draws.getrandbits(128)) for _ in range(5000)]
    assert found([form for each in ids for form in (str(each), each.hex, f"contact {each}")]) == []


def test_a_run_of_short_numbers_needs_no_exact_check(monkeypatch):
    monkeypatch.setattr("phonenumbers.PhoneNumberMatcher", None)
    assert found("call " + "01 2 34 " * 12_000) == []


def test_the_scan_opens_no_connection(monkeypatch):
    attempts = []
    monkeypatch.setattr(socket, "getaddrinfo", lambda *args, **kwargs: attempts.append(args) or [])
    assert found("a@example.org") == [("email", "a@example.org")]
    assert attempts == []


def test_names_come_from_a_spacy_model_in_a_folder(tmp_path):
    import spacy

    model = spacy.blank("en")
    model.add_pipe("entity_ruler", name="ner").add_patterns([{"label": "PERSON", "pattern": "Jane Doe"}])
    model.to_disk(tmp_path)
    assert found("Ask Jane Doe") == []
    assert found("Ask Jane Doe", name_model=str(tmp_path)) == [("name", "Jane Doe")]


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.text(max_size=30), st.text(max_size=30))
def test_no_surrounding_text_hides_an_address(before, after):
    assert "someone@example.com" not in cleared(f"{before} someone@example.com {after}")


def test_news_articles_raise_no_alarm(shared_data):
    lines = (shared_data / "faithbench.jsonl").read_text().splitlines()
    assert [finding for line in lines for finding in found(json.loads(line))] == []


def test_a_look_at_all_of_a_cases_texts_together_misses_nothing_that_each_alone_shows():
    chance, scanner, with_findings = random.Random(0), Scanner(), 0
    bits = ["Plain words.", " ", "\n", "12", "x", "é", "jo", "\uff20", "example.com", "jo@example.com", "536-22-8726"]
    bits += ["(212)\u00a0555\u20110187", "password: ", "hunter42", "-----BEGIN PRIVATE KEY-----", "203.0.113.9"]
    for _ in range(500):
        *texts, name = ("".join(chance.choices(bits, k=chance.randrange(3))) for _ in range(3))
        dossier = Dossier(dict(zip(("input", "answer_a"), texts, strict=True)), {"id": name})
        alone = [each for part, text in dossier.parts.items() for each in scanner.findings(text, (part,))]
        assert dossier.open_findings(scanner) == alone
        with_findings += bool(alone)
    assert 100 < with_findings < 400
