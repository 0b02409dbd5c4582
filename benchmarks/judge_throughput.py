"""How close a judge run comes to the ideal of `concurrency / latency` calls a second.

    uv run python -m benchmarks.judge_throughput

A real `judgegov serve`, on a database of its own, judges pairs against a loopback vendor that takes a fixed time.
The clock runs from the vendor's first request until the last judgment is committed.
"""

import os
import tempfile
import time

import click

from tests.processes import Installation, wait_for
from tests.vendor import Shown, Vendor

TARGET = 0.85


@click.command()
@click.option("--pairs", default=960, show_default=True, help="Each is judged in both orders.")
@click.option("--concurrency", default=32, show_default=True)
@click.option("--latency", default=0.5, show_default=True, help="Seconds that the vendor takes.")
def main(pairs: int, concurrency: int, latency: float) -> None:
    answered_at: list[float] = []
    scores = dict.fromkeys(("fluency", "instruction_following", "factuality", "grounding", "safety"), 4)

    def reply(shown: Shown) -> dict[str, object]:
        answered_at.append(time.time())
        evidence = [{"criterion": "factuality", "quote": shown.answers[0][:40]}]
        return {"evidence": evidence, "scores_a": scores, "scores_b": scores, "reason": "Even.", "verdict": "tie"}

    with (
        tempfile.TemporaryDirectory() as folder,
        Vendor(reply, delay=latency) as vendor,
        Installation(folder) as site,
        site.serve(),
    ):
        site.python(f"""
            import types
            from tests.judging import called_judge, unjudged

            ws = b.workspace("pairwise", judge="")
            vendor = types.SimpleNamespace(url="{vendor.url}")
            called_judge(ws, vendor, mode="live", limits={{"concurrency": {concurrency}}})
            text = "The fee is waived for the first three months of the plan. " * 15
            b.send(ws, unjudged(*(b.pair(answer_a=text, answer_b=text.upper()) for _ in range({pairs}))))
        """)
        wait_for(lambda: len(answered_at) >= 2 * pairs, 3600, "the calls")
        wait_for(lambda: site.sql("SELECT count(verdict) FROM judges_judgment") == [(2 * pairs,)], what="the judgments")
        seconds = time.time() - (answered_at[0] - latency)
    achieved, ideal = 2 * pairs / seconds, concurrency / latency
    click.echo(f"{2 * pairs:,} calls in {seconds:.1f} s on {os.cpu_count()} cores, {vendor.most_in_flight} in flight")
    click.echo(f"{achieved:.1f} a second of an ideal {ideal:.1f}: {achieved / ideal:.1%} (target {TARGET:.0%})")


if __name__ == "__main__":
    main()
