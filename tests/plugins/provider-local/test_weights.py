"""Finding a model's file, with a stand-in for Hugging Face."""

from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest

from oceancode import CannotRun, Endpoint, ModelInfo
from oceancode.targets import load

BUILDS = ["m-Q8_0.gguf", "m-Q4_K_M.gguf", "m-IQ4_0.gguf", "mmproj-Q8_0.gguf", "README.md"]
SHARDS = ["big/m-F16-00002-of-00002.gguf", "big/m-F16-00001-of-00002.gguf"]


@pytest.fixture
def weights(tmp_path, monkeypatch):
    module = pytest.importorskip("oceancode_provider_local.weights")
    monkeypatch.setattr(module.platformdirs, "user_cache_path", lambda _: tmp_path / "cache")
    return module


@pytest.fixture
def hub(weights, tmp_path, monkeypatch):
    fake = SimpleNamespace(files={}, fetched=[])

    def download(repository, name, revision, tqdm_class):
        fake.fetched.append(name)
        with tqdm_class(total=40_000_000, initial=10_000_000) as bar:
            bar.update(30_000_000)
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(fake.files[name])
        return tmp_path / name

    def listing(repository):
        return SimpleNamespace(sha="1", siblings=[SimpleNamespace(rfilename=n) for n in fake.files])

    monkeypatch.setattr(
        weights, "hub", SimpleNamespace(model_info=listing, hf_hub_download=download)
    )
    return fake


@pytest.mark.parametrize(
    ("quant", "chosen"),
    [("", ["m-Q4_K_M.gguf"]), (":q8_0", ["m-Q8_0.gguf"]), (":F16", sorted(SHARDS))],
)
def test_one_build_is_fetched_once_however_many_start(weights, hub, tmp_path, quant, chosen):
    hub.files, shown = dict.fromkeys(BUILDS + SHARDS, "GGUF"), []
    with ThreadPoolExecutor() as pool:
        sources = [f"owner/m{quant}"] * 3
        paths = set(pool.map(lambda s: weights.obtain(s, lambda *at: shown.append(at)), sources))
    assert (paths, hub.fetched) == ({tmp_path / chosen[0]}, chosen)
    assert ("Downloading owner/m", 40_000_000, 40_000_000) in shown


def test_a_file_removed_from_the_hubs_cache_is_fetched_again(weights, hub):
    hub.files = {"only.gguf": "GGUF"}
    weights.obtain("owner/m", lambda *_: None).unlink()
    assert weights.obtain("owner/m", lambda *_: None).exists()


def test_an_unknown_quant_lists_those_that_exist(weights, hub):
    hub.files = dict.fromkeys(BUILDS, "")
    with pytest.raises(CannotRun, match="one of IQ4_0, Q4_K_M, Q8_0"):
        weights.obtain("owner/m:Q4_0", lambda *_: None)


def test_what_cannot_be_converted_is_refused_before_its_weights_are_fetched(weights, hub):
    names = ["config.json", "tokenizer.json", "tokenizer_config.json", "model.safetensors"]
    hub.files = dict.fromkeys(names, '{"architectures": ["Qwen3ForCausalLM"]}')
    with pytest.raises(CannotRun, match=r"Llama architecture.*-GGUF"):
        weights.obtain("owner/m", lambda *_: None)
    assert "model.safetensors" not in hub.fetched


@pytest.mark.parametrize(
    ("source", "words"),
    [("smolm2", "use local/smollm2"), ("gone.gguf", "there is no file"), (__file__, "not a GGUF")],
)
def test_a_bad_name_says_what_to_do(weights, source, words):
    with pytest.raises(CannotRun, match=words):
        weights.obtain(source, lambda *_: None)


async def test_without_the_extra_it_is_no_default_and_says_how_to_get_it(
    provider_specs, monkeypatch
):
    monkeypatch.setattr("oceancode_provider_local.find_spec", lambda _: None)
    assert not provider_specs["local"].last_resort()
    with pytest.raises(CannotRun, match="install the `local` extra"):
        await load(provider_specs["local"].target)().prepare(
            "smollm2", ModelInfo(), Endpoint("local"), None
        )
