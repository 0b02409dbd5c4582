"""Models' makers and prices, from the list that ships inside genai-prices. Its updater is never started."""

import re
from collections import defaultdict
from functools import cache
from typing import Any

# The list's names for makers, where the default lineages or the list itself has another.
SAME_MAKER = {
    **dict.fromkeys(("z-ai", "thudm", "zhipuai"), "zhipu"),
    "eleutherai": "eleuther",
    "ibm-granite": "ibm",
    "meta-llama": "meta",
    "mistralai": "mistral",
    "moonshotai": "moonshot",
    "x-ai": "xai",
}
# Vendors that sell their own models, and whose entry says which names those have.
MAKERS = ("anthropic", "cohere", "deepseek", "google", "meta", "minimax", "mistral", "moonshotai", "x-ai", "zhipuai")
_STEM = re.compile(r"([a-z]{2,})[-_ :.]?(?:[a-z]?[0-9]|(?<![a-z])([a-z]+))")


@cache
def _vendors() -> dict[str, Any]:
    from genai_prices.data import providers  # Slow to load, and most names are in the table of lineages.

    return {vendor.id: vendor for vendor in providers}


def bare_name(model: str) -> str:
    return model.strip().lower().rpartition("/")[2]


def _stem(name: str) -> tuple[str, str] | None:
    """A name's first word, with its second unless that is a version: a later version is the same maker's."""
    found = _STEM.match(name)
    return (found[1], found[2] or "") if found else None


@cache
def _makers_by_stem() -> dict[tuple[str, str], str]:
    makers = defaultdict(set)
    for model in _vendors()["openrouter"].models:
        maker, _, name = model.id.lower().removeprefix("~").partition("/")
        if stem := _stem(name):
            makers[stem].add(SAME_MAKER.get(maker, maker))
    return {stem: found.pop() for stem, found in makers.items() if len(found) == 1}


def maker_of(name: str) -> str:
    """Who makes the model with this bare name, or "" if the list doesn't say."""
    if not name:
        return ""
    for maker in MAKERS:
        if (vendor := _vendors().get(maker)) and vendor.model_match and vendor.model_match.is_match(name):
            return SAME_MAKER.get(maker, maker)
    return _makers_by_stem().get(_stem(name) or ("", ""), "")


@cache
def versioned_names() -> tuple[str, ...]:
    """The first words of the models that the list knows in numbered versions."""
    return tuple(sorted(word for word, second in _makers_by_stem() if not second))


def list_prices(base_url: str, model: str) -> tuple[float, float]:
    """US dollars for a million input and output tokens at this vendor, or zeros. A model costs what its host asks."""
    if not base_url.startswith("https://"):
        return 0, 0
    from genai_prices import Usage, calc_price

    try:
        price = calc_price(Usage(input_tokens=1000, output_tokens=1000), model, provider_api_url=base_url)
    except LookupError:
        return 0, 0
    return float(price.input_price * 1000), float(price.output_price * 1000)
