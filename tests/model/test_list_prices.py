"""A price that our tables lack is looked up, but only for a sure match of seller and model."""

import subprocess
import sys
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal

import pytest
from genai_prices import data, types

from oceancode import Price, Usage
from oceancode.host.setup import load_setup
from oceancode.model.catalog import ModelCatalog
from oceancode.model.list_prices import list_price
from oceancode.testing import Reply
from oceancode.testing.server import ScriptedServer

GROQ = "https://api.groq.com/openai/v1"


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


def tariff(input, output, **others):
    rates = {"input_mtok": input, "output_mtok": output, **others}
    return types.ModelPrice(
        **{name: Decimal(rate) if isinstance(rate, int) else rate for name, rate in rates.items()}
    )


@pytest.mark.parametrize(
    ("name", "price"),
    [
        ("openai/gpt-4.1", Price(2, 8, 0.5, 2, 2)),
        ("openai/gpt-4.1-2025-04-14", Price(2, 8, 0.5, 2, 2)),
        ("anthropic/claude-opus-4-5-20251101", Price(5, 25, 0.5, 6.25, 10)),
        ("openai/gpt-5.4", Price(2.5, 15, 0.25, 2.5, 2.5, (272_000, Price(5, 22.5, 0.5, 5, 5)))),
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
def test_only_a_sure_match_has_a_price(price_of, name, price):
    assert price_of(name) == price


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
    assert not {"genai_prices", "truststore", "html_to_markdown"} & set(done.stdout.split())
