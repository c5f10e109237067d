"""A cloud's id stands for a known model, whose price is never below what the cloud bills."""

import re
from datetime import UTC, datetime

import pytest
from genai_prices import Usage as Counts
from genai_prices import calc_price, data
from hypothesis import given
from hypothesis import strategies as st

from oceancode import Usage
from oceancode_provider_clouds.names import read_name

CAP = {"bounds": {"max_cost": 1}}
OPUS, HAIKU = "anthropic/claude-opus-5-6", "anthropic/claude-haiku-4-5"
SOL = "openai/gpt-6.2-sol"
ARN = "arn:aws:bedrock:us-east-1:123456789012"


@pytest.mark.parametrize(
    ("name", "original", "markup"),
    [
        ("bedrock/claude-opus-5-6", OPUS, 1.1),
        ("bedrock/anthropic.claude-opus-5-6", OPUS, 1.1),
        ("bedrock/global.anthropic.claude-opus-5-6", OPUS, 1),
        ("bedrock/us-gov.anthropic.claude-opus-5-6-v1", OPUS, 1.2),
        ("bedrock/eu.anthropic.claude-haiku-4-5-20251001-v1:0", HAIKU, 1.1),
        ("bedrock/anthropic.claude-haiku-4-5-20251001-v1:0:200k", HAIKU, 1.1),
        (f"bedrock/{ARN}:inference-profile/global.anthropic.claude-opus-5-6", OPUS, 1),
        (f"bedrock/{ARN}:application-inference-profile/a1b2=claude-opus-5-6", OPUS, 1.1),
        ("bedrock/us.openai.gpt-6.2-sol", SOL, 1.1),
        ("vertex/claude-haiku-4-5@20251001", HAIKU, 1),
        ("vertex/claude-opus-5-6@default", OPUS, 1),
        ("vertex/publishers/google/models/gemini-4-neon", "gemini/gemini-4-neon", 1),
        ("azure/gpt-6.2-sol", SOL, 1.32),
        ("azure/Team_GPT-6-2-Sol", SOL, 1.32),
        ("azure/prod=openai/gpt-6.2-sol", SOL, 1.32),
        ("azure/claude-opus-5.6", OPUS, 1.1),
        ("azure/our-opus-5-6", OPUS, 1.1),
        ("azure/claude-opus-5-6-prod", OPUS, None),
    ],
)
def test_an_id_has_its_models_facts(catalog, name, original, markup):
    mine, makers = map(catalog(**CAP).info, (name, original))
    for fact in ("context", "max_output", "efforts", "image_edge", "family", "traits"):
        assert getattr(mine, fact) == getattr(makers, fact)
    assert mine.searches == (not name.startswith("bedrock"))
    if markup is None:
        assert mine.price is None
        return
    for usage in (Usage(9000, 900, 1000, 2000, 3000), Usage(900_000, 900, 1000, 2000, 3000)):
        assert mine.price.cost(usage) == pytest.approx(makers.price.cost(usage) * markup)


@pytest.mark.parametrize(
    "name",
    [
        "azure/prod",
        "azure/opus",
        "azure/gpt-5.5-dearer",
        "azure/gpt-oss-120b",
        "bedrock/openai.gpt-oss-120b-1:0",
        "bedrock/anthropic.claude-opus-5-9",
        f"bedrock/{ARN}:application-inference-profile/a1b2",
    ],
)
def test_a_doubtful_id_has_no_price(catalog, name):
    assert catalog(**CAP).info(name).price is None


def test_no_price_on_bedrock_is_below_the_librarys(catalog):
    models, compared = catalog(**CAP), 0
    [rows] = [each.models for each in data.providers if each.id == "aws"]
    for row in rows:
        model = row.id.replace("regional.", "us.")
        if not re.search(r"claude|gpt", model) or not (
            price := models.info(f"bedrock/{model}").price
        ):
            continue
        compared += 1
        tariff = row.get_prices(datetime.now(UTC))
        cached = 4000 if tariff.cache_read_mtok else 0
        for tokens in (9000, 150_000, 300_000):
            counts = Counts(input_tokens=tokens, cache_read_tokens=cached, output_tokens=900)
            bill = tariff.calc_price(counts)["total_price"]
            assert price.cost(Usage(tokens, 900, cached)) >= float(bill) - 1e-9, model
    assert compared > 50


@pytest.mark.parametrize(
    ("cloud", "seller", "makers"),
    [("vertex", "google", ("anthropic", "gemini")), ("azure", "azure", ("anthropic", "openai"))],
)
def test_no_price_elsewhere_is_below_the_librarys(catalog, provider_specs, cloud, seller, makers):
    models = catalog()
    for model in (model for maker in makers for model in provider_specs[maker].models):
        counts = Counts(input_tokens=300_000, output_tokens=900, web_searches=2)
        bill = calc_price(counts, model, provider_id=seller).total_price
        cost = models.info(f"{cloud}/{model}").price.cost(Usage(300_000, 900, searches=2))
        assert cost >= float(bill) - 1e-9, model


@pytest.mark.parametrize(
    ("name", "variables", "rate"),
    [
        ("vertex/claude-opus-5-6", {"CLOUD_ML_REGION": "us-east5"}, 4.4),
        ("vertex/gemini-4-hydrogen", {"GOOGLE_CLOUD_LOCATION": "eu"}, 1.65),
        ("bedrock/claude-opus-5-6", {"AWS_REGION": "us-gov-west-1"}, 4.8),
        ("bedrock/claude-opus-5-6", {"AWS_REGION": "cn-north-1"}, None),
        ("bedrock/us.anthropic.claude-opus-4-5-20251101-v1:0", {"AWS_REGION": "us-east-1"}, 5.5),
        ("azure/gpt-6.2-sol", {"AZURE_OPENAI_ENDPOINT": "https://r.openai.azure.us"}, 2.8),
    ],
)
async def test_the_place_sets_the_rate(catalog, env, name, variables, rate):
    env(AWS_BEARER_TOKEN_BEDROCK="k", AZURE_OPENAI_API_KEY="k", VERTEX_ACCESS_TOKEN="k")
    env(GOOGLE_CLOUD_PROJECT="p", **variables)
    price = (await catalog().ready(name, print)).info.price
    assert (price and price.input) == pytest.approx(rate)
    own = {name: {"price": {"input": 7, "output": 9}, "context": 5000}}
    info = (await catalog(models=own).ready(name, print)).info
    assert (info.price.input, info.context) == (7, 5000)


@given(st.text("abcdeglmnoptu-=./@:_ 015v", max_size=40) | st.text())
def test_any_name_can_be_read(model):
    name = read_name(model)
    assert name.id == model.partition("=")[0].strip()
    assert name.wire in ("", "anthropic", "openai", "gemini")
