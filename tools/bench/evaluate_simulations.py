"""Seeded simulations of the lifecycle, impact and learned weights.

python -m tools.bench.evaluate_simulations
"""

from random import Random

from wikitrace.evaluate.impact import compare, verdict_of
from wikitrace.evaluate.ranking import compare_on
from wikitrace.evaluate.tally import Sample
from wikitrace.learn.upkeep.lifecycle import judge
from wikitrace.learn.upkeep.record import Use


def demoted(helps, uses, trials):
    """The share of pages that were demoted at any point."""
    random, fallen = Random(1), 0
    for _ in range(trials):
        fallen += judge([Use(random.random() < helps) for _ in range(uses)]) is not None
    return fallen / trials


def session(random, success, repeats):
    """Errors come in bursts, and steps and tokens have long tails."""
    steps = random.lognormvariate(2.5, 0.8)
    burst = min(1 + int(random.expovariate(1)), 5) * (random.random() < repeats)
    won = None if success is None else random.random() < success
    return Sample(won, burst, steps, steps * random.lognormvariate(8, 0.6))


def claims(memory, holdout, trials, sizes=(200, 200)):
    """The shares of trials that say `helps`, and that claim a difference of any kind."""
    random, helps, anything = Random(2), 0, 0
    for _ in range(trials):
        cohorts = (
            [session(random, *odds) for _ in range(n)]
            for odds, n in zip((memory, holdout), sizes, strict=True)
        )
        measures = compare(*cohorts)
        helps += verdict_of(measures) == "helps"
        anything += any(measure.finding in ("better", "worse") for measure in measures)
    return helps / trials, anything / trials


def uses_of(random, uses, telling):
    """With `telling`, a page helps when it is about a file in play, which the fixed weights rate low."""
    for _ in range(uses):
        signals = {"words": random.random(), "coverage": random.random(), "files": random.random() < 0.5}
        yield Use(random.random() < (0.2 + 0.6 * signals["files"] if telling else 0.5), signals=signals)


def trusted(telling, trials, uses=200):
    random = Random(3)
    return (
        sum(compare_on([*uses_of(random, uses, telling)]).finding == "better" for _ in range(trials)) / trials
    )


def main():
    for helps, uses in ((0.1, 15), (0.8, 15), (0.8, 100), (0.5, 15)):
        print(f"helps in {helps:.0%}: demoted within {uses} uses in {demoted(helps, uses, 1000):.1%}")
    for name, *given in (
        ("success 40% to 60%", (0.6, 0.4), (0.4, 0.4), 1000),
        ("success 70% to 90%", (0.9, 0.4), (0.7, 0.4), 1000),
        ("no outcomes, repeats in 50% to 30%", (None, 0.3), (None, 0.5), 1000),
        ("no gain", (0.5, 0.4), (0.5, 0.4), 1000),
        ("no gain, 360 against 40", (0.5, 0.1), (0.5, 0.1), 1000, (360, 40)),
    ):
        print("{}: helps in {:.1%}, any claim in {:.1%}".format(name, *claims(*given)))
    for telling in (True, False):
        print(f"a signal that tells: {telling}; learned weights found better in {trusted(telling, 60):.0%}")


if __name__ == "__main__":
    main()
