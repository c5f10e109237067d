"""Which addresses go through the proxy. Only the choice is tested here, so nothing is sent."""

import ipaddress
import os
import random

import pytest

from oceancode import proxy_for

PROXY = "http://proxy.test:3128"


@pytest.fixture(autouse=True)
def proxy(monkeypatch):
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("ALL_PROXY", PROXY)


@pytest.mark.parametrize(
    ("no_proxy", "direct", "proxied"),
    [
        ("10.0.0.0/8", "10.1.2.3 me:pw@10.255.0.1:8000", "11.0.0.1 110.0.0.1 10.a.test"),
        ("10.9.9.9/8", "10.1.2.3", "[::a01:203]"),
        ("10.0.0.1", "10.0.0.1 10.0.0.1:8000", "10.0.0.10 110.0.0.1"),
        ("0.1,.0.0.1", "", "10.0.0.1"),
        ("fd00::/8", "[fd12::1] [FD00::1]:8000 [fd00::1%25eth0]", "[fe80::1] 10.0.0.1"),
        ("fd00::1,[fd00::2],[fd01::]/16", "[fd00:0::1] [fd00::2]:8 [fd01::9]", "[fd00::3]"),
        ("[fd00::1]:8000,10.0.0.0/8:81", "[fd00::1]:8000 10.0.0.1:81", "[fd00::1] 10.0.0.1"),
        ("a.test:443", "a.test x.a.test:443", "a.test:8443"),
        ("a.test", "a.test x.y.a.test A.Test:81 a.test.", "nota.test a.test.b.test a.test@b.test"),
        (".A.TEST.", "a.test x.a.test", "nota.test"),
        ("*.a.test", "x.a.test", "nota.test"),
        ("bücher.test", "xn--bcher-kva.test BÜCHER.test", "bucher.test"),
        ("*", "a.test 10.0.0.1 [fd00::1]", ""),
        ("b.test, *", "a.test", ""),
        (" a.test ,,b.test\tc.test", "a.test b.test c.test", "d.test"),
        ("10.0.0.0/99,/,.,[,:,::g,ü..ü,b.test", "b.test", "10.0.0.1 a.test [fd00::1]"),
        ("", "localhost LOCALHOST.:81 127.0.0.1 [::1]:81", "a.test localhost.a.test"),
    ],
)
def test_no_proxy(monkeypatch, no_proxy, direct, proxied):
    monkeypatch.setenv("NO_PROXY", no_proxy)
    expected = dict.fromkeys(direct.split(), "") | dict.fromkeys(proxied.split(), PROXY)
    assert {host: proxy_for(f"https://{host}/v1") for host in expected} == expected


def test_the_lower_case_variable_and_the_schemes_own_come_first(monkeypatch):
    variables = {"no_proxy": "a.test", "NO_PROXY": "*", "https_proxy": "s.test:1"}
    for name, value in (variables | {"HTTPS_PROXY": "other.test:1"}).items():
        monkeypatch.setenv(name, value)
    urls = ("https://a.test", "https://b.test", "http://b.test")
    assert [proxy_for(url) for url in urls] == ["", "http://s.test:1", PROXY]


@pytest.mark.parametrize(
    ("kind", "bits"), [(ipaddress.IPv4Address, 32), (ipaddress.IPv6Address, 128)]
)
def test_a_range_covers_the_addresses_that_share_its_first_bits(monkeypatch, kind, bits):
    rng = random.Random(0)
    for _ in range(200):
        number, length, flipped = rng.getrandbits(bits), rng.randint(0, bits), rng.randrange(bits)
        monkeypatch.setenv("NO_PROXY", f"{kind(number)}/{length}")
        other = kind(number ^ (1 << (bits - 1 - flipped)))
        url = f"http://{other}" if bits == 32 else f"http://[{other}]"
        assert proxy_for(url) == (PROXY if flipped < length else "")
