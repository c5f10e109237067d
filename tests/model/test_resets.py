"""The forms in which servers say when they will take requests again."""

import json

import httpx
import pytest

from oceancode import HttpResponse

DATE, NOW = "Fri, 15 Jan 2027 08:00:00 GMT", 1_800_000_000


def response(headers=(), error="No.", status=429):
    text = json.dumps({"error": error if isinstance(error, dict) else {"message": error}})
    return HttpResponse(status, httpx.Headers({"Date": DATE, **dict(headers)}), text.encode(), text)


def limit(reset, remaining="0", name="x-ratelimit-{}-requests"):
    return {name.format("remaining"): remaining, name.format("reset"): reset}


def unified(status):
    name = "anthropic-ratelimit-unified"
    overage = {f"{name}-overage-status": "rejected", f"{name}-overage-reset": str(NOW + 10**6)}
    return {f"{name}-status": status, f"{name}-reset": str(NOW + 900), **overage}


@pytest.mark.parametrize(
    ("headers", "seconds"),
    [
        ({"Retry-After": "7200"}, 7200),
        ({"Retry-After": "Fri, 15 Jan 2027 09:00:00 GMT"}, 3600),
        ({"Retry-After": str(NOW + 600)}, 600),
        ({"Retry-After": "Fri, 15 Jan 2027 07:59:55 GMT"}, 0),
        (limit("2h3m4.5s"), 7384.5),
        (limit("33011.5", name="x-ratelimit-{}-tokens-day"), 33011.5),
        (limit("2027-01-15T10:00:00+01:00", name="anthropic-ratelimit-tokens-{}"), 3600),
        (limit("23h", "14") | limit("250ms", name="x-ratelimit-{}-tokens"), 0.25),
        (limit("23h") | {"Retry-After": "86"}, 86),
        (unified("rejected"), 900),
        (unified("allowed"), None),
    ],
)
def test_a_reset_in_the_headers(headers, seconds):
    assert response(headers).retry_after == seconds


@pytest.mark.parametrize(
    ("error", "seconds"),
    [
        ("On tokens per day (TPD). Please try again in 1h39m33.5s. Need more?", 5973.5),
        ("Try again in 3 hours and 12 minutes", 11520),
        ("Please retry after 86400 seconds.", 86400),
        ("You will regain access on 2027-01-16 at 00:00 UTC.", 16 * 3600),
        ("Your limit will reset at 2027-01-15 15:04:16", None),
        ("Try again in 2 months", None),
        ({"type": "usage_limit_reached", "resets_at": NOW + 5000}, 5000),
        ({"resets_at": None, "resets_in_seconds": 400}, 400),
        ({"metadata": {"headers": limit(f"{NOW + 700}000", name="X-RateLimit-{}")}}, 700),
    ],
)
def test_a_reset_in_the_error(error, seconds):
    assert response(error=error).retry_after == seconds


def test_garbage_is_no_reset():
    dates = ["Thu, 01 Jan 1970 00:00:00 GMT", "2027-13-45T00:00:00Z", "9999-12-31T23:59:59Z"]
    for value in ["nan", "inf", "-86400", "1e30", "9" * 400, "soon", "", "1000000000", *dates]:
        headers = {"Retry-After": value, "retry-after-ms": "nan", **limit(value)}
        error = {"resets_at": value, "resets_in_seconds": [value], "metadata": {"headers": value}}
        assert response(headers, error).retry_after is None, value


def test_a_limits_headers_say_nothing_about_another_fault():
    assert response(limit("23h"), status=503).retry_after is None


@pytest.mark.parametrize(("seconds", "is_transient"), [("5", False), ("9000", True)])
def test_advice_against_a_retry_gives_way_to_a_reset(seconds, is_transient):
    assert response({"x-should-retry": "false", "Retry-After": seconds}).transient == is_transient
