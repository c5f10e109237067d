"""Our tables agree with `genai-prices`, which also gives the prices of sure matches they lack."""

import math
import subprocess
import sys
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from functools import partial

import pytest
from genai_prices import calc_price, data, types

from oceancode import Price, Usage
from oceancode.host.setup import load_setup
from oceancode.model.catalog import ModelCatalog
from oceancode.model.list_prices import list_price
from oceancode.testing import Reply
from oceancode.testing.server import ScriptedServer

GROQ = "https://api.groq.com/openai/v1"
USAGES = [
    usage
    for tokens in (1000, 100_000, 100_001, 200_000, 200_001, 272_000, 272_001, 900_000)
    for usage in (
        Usage(tokens),
        Usage(tokens, output=1000),
        *(Usage(tokens, **{kind: 1000}) for kind in ("cached", "cache_write", "cache_write_long")),
        Usage(tokens, searches=1),
    )
]
price = partial(Price, search=0.01)


@pytest.fixture
def price_of(project):
    """Under a money cap a price is looked up at once, with no request to any server."""

    def look_up(name, **settings):
        project.configure(bounds={"max_cost": 1}, **settings)
        setup = load_setup(project.root)
        return ModelCatalog(setup.registry.providers, setup.project).info(name).price

    return look_up


@pytest.fixture
def priced(monkeypatch):
    """This gives the price of a model whose row in the library the test writes."""

    def look_up(prices):
        row = types.ModelInfo("m", types.ClauseEquals("m"), prices=prices)
        monkeypatch.setattr(data, "providers", [types.Provider("s", "s", "", models=[row])])
        return list_price.__wrapped__("s", "m")

    return look_up


def bill(seller, model, usage):
    """This is what the library itself charges now."""
    counts = types.Usage(
        input_tokens=usage.input,
        output_tokens=usage.output,
        cache_read_tokens=usage.cached,
        cache_write_tokens=usage.cache_write + usage.cache_write_long,
        cache_write_1h_tokens=usage.cache_write_long,
        web_searches=usage.searches,
    )
    return float(calc_price(counts, model, provider_id=seller).total_price)


def tariff(input, output, **others):
    rates = {"input_mtok": input, "output_mtok": output, **others}
    return types.ModelPrice(
        **{name: Decimal(rate) if isinstance(rate, int) else rate for name, rate in rates.items()}
    )


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("openai/gpt-4.1", price(2, 8, 0.5, 2, 2)),
        ("openai/gpt-4.1-2025-04-14", price(2, 8, 0.5, 2, 2)),
        ("anthropic/claude-opus-4-5-20251101", price(5, 25, 0.5, 6.25, 10)),
        ("openai/gpt-5.4", price(2.5, 15, 0.25, 2.5, 2.5, (272_000, price(5, 22.5, 0.5, 5, 5)))),
        ("anthropic/claude-opus-4-5-turbo", None),
        ("anthropic/claude-3-opus-latest", None),
        ("anthropic/gpt-4.1", None),
        ("gemini/gemini-2.5-pro-ultra", None),
        ("openai-compatible/gpt-4.1", None),
        ("ollama/gpt-oss-20b", None),
        ("openrouter/openai/gpt-4.1", None),
        ("local/gpt-oss-20b", Price(0, 0)),
    ],
)
def test_only_a_sure_match_has_a_price(price_of, name, expected):
    assert price_of(name) == expected


def test_our_tables_agree_with_the_library(provider_specs):
    differences, compared = [], set()
    for spec in provider_specs.values():
        for model, info in spec.models.items():
            if not (info.price and info.price.input):
                continue
            compared.add(spec.prefix)
            seller = info.price_lists[spec.base_url]
            dearest = list_price(seller, model)
            assert dearest, f"the library lacks {spec.prefix}/{model}"
            for usage in USAGES:
                # The two bounds differ only if a price changes within a day from now.
                least, most = bill(seller, model, usage), dearest.cost(usage)
                if seller == "openai" and usage.cache_write_long:
                    most = math.inf  # The library lacks the rate of the 12-hour cache.
                if not least - 1e-9 <= info.price.cost(usage) <= most + 1e-9:
                    differences.append((model, usage, info.price.cost(usage), least, most))
    assert differences == []
    assert compared >= {"anthropic", "deepseek", "gemini", "openai"}


@pytest.mark.parametrize(
    ("prefix", "seller"),
    [("anthropic", "anthropic"), ("openai", "openai"), ("gemini", "google"), ("deepseek",) * 2],
)
def test_a_model_that_our_table_lacks_costs_no_less_than_the_library_says(
    price_of, provider_specs, prefix, seller
):
    [rows] = [each.models for each in data.providers if each.id == seller]
    lacking = [row.id for row in rows if row.id not in provider_specs[prefix].models]
    prices = {model: found for model in lacking if (found := price_of(f"{prefix}/{model}"))}
    assert len(prices) > len(lacking) / 2
    for model, found in prices.items():
        for usage in (Usage(1000, 500, 400), Usage(300_000, 500, 400, 300, 200, searches=1)):
            assert found.cost(usage) >= bill(seller, model, usage) - 1e-9, model


@pytest.mark.parametrize(
    ("address", "is_priced"),
    [(GROQ, True), (f"{GROQ}/", True), ("https://api.groq.com.example/openai/v1", False)],
)
def test_the_address_names_the_seller_and_the_prefix_does_not(price_of, address, is_priced):
    price = price_of("groq/llama-3.3-70b-versatile", providers={"groq": {"base_url": address}})
    assert (price is not None) == is_priced


def test_a_changed_address_has_no_list_price(price_of, monkeypatch):
    assert price_of("openai/gpt-4.1", providers={"openai": {"base_url": "http://[::1]/v1"}}) is None
    monkeypatch.setenv("ANTHROPIC_BASE_URL", "http://localhost")
    assert price_of("anthropic/claude-opus-4-5") is None


def test_our_table_and_the_settings_win(price_of, monkeypatch):
    monkeypatch.setattr("oceancode.model.catalog.list_price", lambda *_: Price(99, 99))
    work = {"work": {"base_url": "https://api.anthropic.com", "like": "anthropic"}}
    assert price_of("work/claude-opus-5-6", providers=work).input == 4
    own = {"openai/gpt-4.1": {"price": {"input": 7, "output": 9}}}
    assert price_of("openai/gpt-4.1", models=own).input == 7


def test_the_dearest_hour_of_the_coming_day_counts(priced):
    tomorrow = datetime.now(UTC).date() + timedelta(days=1)
    peak = types.TimeOfDateConstraint(time(3, tzinfo=UTC), time(4, tzinfo=UTC))
    prices = [
        types.ConditionalPrice(prices=tariff(50, 50)),
        types.ConditionalPrice(types.StartDateConstraint(date(2020, 1, 1)), prices=tariff(1, 2)),
        types.ConditionalPrice(types.StartDateConstraint(tomorrow), prices=tariff(1, 8)),
        types.ConditionalPrice(peak, prices=tariff(3, 4, cache_read_mtok=2)),
    ]
    assert priced(prices) == Price(3, 8, 2, 3, 3)


def test_every_tier_is_carried_over(priced):
    tiers = [types.Tier(1000, Decimal(2)), types.Tier(2000, Decimal(4))]
    price = priced(tariff(types.TieredPrices(Decimal(1), tiers), 1))
    rates = [price.cost(Usage(tokens)) * 1e6 / tokens for tokens in (1000, 1001, 2000, 2001)]
    assert rates == pytest.approx([1, 2, 2, 4])


@pytest.mark.parametrize("prices", [tariff(1, 1, requests_kcount=5), tariff(1, None), tariff(0, 0)])
def test_a_price_that_cannot_be_counted_in_tokens_is_not_used(priced, prices):
    assert priced(prices) is None


@pytest.mark.parametrize("flags", [{}, {"max_cost": 5}])
async def test_a_run_is_charged_the_list_price(project, monkeypatch, provider_specs, flags):
    with ScriptedServer(lambda seen: Reply("ok", usage=Usage(100_000, 1000))) as server:
        for name, value in server.env("openai").items():
            monkeypatch.setenv(name, value)
        refused = await project.run("go", model="openai/gpt-4.1", max_cost=5)
        assert "a money cap needs the price" in str(refused.result)
        # From here on, the test's server counts as OpenAI's own.
        lists = provider_specs["openai"].unknown_model.price_lists
        monkeypatch.setitem(lists, server.base_url("openai"), "openai")
        run = await project.run("go", model="openai/gpt-4.1", **flags)
    assert [event["cost"] for event in run.of("spend")] == [pytest.approx(0.208)]


@pytest.mark.parametrize("wire", ["anthropic", "openai-compatible"])
def test_a_usual_run_loads_none_of_the_late_libraries(project, monkeypatch, wire):
    code = "import atexit, runpy, sys; atexit.register(lambda: print(*sys.modules)); "
    code += "runpy.run_module('oceancode', run_name='__main__')"
    with ScriptedServer(["ok"]) as server:
        for name, value in server.env(wire).items():
            monkeypatch.setenv(name, value)
        argv = [sys.executable, "-c", code, "-p", "go", "--model", server.model(wire)]
        done = subprocess.run(argv, cwd=project.root, input="", capture_output=True, text=True)
    assert done.returncode == 0
    assert not {"genai_prices", "truststore", "markdownify"} & set(done.stdout.split())
