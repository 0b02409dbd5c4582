"""The cases that every tool grades. An answer tells the loopback grader what to say about it."""

import os

URL = os.environ["OPENAI_BASE_URL"]
QUESTION = "Is parking free?"
ANSWERS = {
    "good": "Yes, for two hours.",
    "bad": "Yes, and we wash your car.",  # The grader fails it.
    "middling": "Mostly, I believe.",  # The grader passes it with a low score.
    "broken": "Ask at the barrier.",  # The grader answers with an error.
    "off_rule": "Yes, call us to be sure.",  # The grader passes it, and a rule in code fails it.
}
FORBIDDEN = "call us"
