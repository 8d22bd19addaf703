import pytest

from plugins.plugin_utils._diagnosis.masking import masked


def letters(count):
    """Tokens are put together here, so that no scanner takes this file for a leak."""
    return ("aB3dE5gH7j" * 20)[:count]


@pytest.mark.parametrize(
    "text",
    [
        "Downloading hf_transfer-0.1.9-cp38-abi3-manylinux_2_17_x86_64.manylinux2014_x86_64.whl (3.6 MB)",
        "hf_xet-1.1.5-cp37-abi3-manylinux_2_17_x86_64.whl",
        "ghp_import-2.1.0-py3-none-any.whl",
        "eyja_fastapi-0.2.1-py3-none-any.whl",
        "sk-video-1.1.10.tar.gz",
        "Successfully installed pypi-attestation-models-0.0.5 sk-report-generator-1.0",
        "/srv/pypi-mirror-for-the-cluster/simple",
        "/data/hf_Meta-Llama-3-8B-Instruct/config.json",
        "Collecting tiktoken==0.7.0",
        "tiktoken: 0.7.0",
        "TIKTOKEN_CACHE_DIR=/tmp/cache",
        "flask-token==1.0 azure-keyvault-secret==4.* tokenizers==0.2",
        "Created wheel for flask-token: filename=flask_token-1.0-py3-none-any.whl size=2042",
        "SecretStorage: 3.3.3",
    ],
)
def test_names_of_packages_and_folders_stay(text):
    assert masked(text) == text


@pytest.mark.parametrize(
    "token",
    [
        *(f"gh{kind}_{letters(36)}" for kind in "pousr"),
        f"ghs_123456_eyJ{letters(30)}.{letters(60)}.{letters(40)}",
        f"github_pat_{letters(22)}_{letters(59)}",
        f"glpat-{letters(6)}-{letters(6)}_{letters(6)}",
        f"hf_{letters(34)}",
        f"hf_oauth_{letters(34)}",
        f"sk-{letters(48)}",
        f"sk-{'0a' * 16}",
        f"sk-a_{letters(9)}-{letters(10)}",
        f"sk-proj-{letters(5)}_{letters(60)}-{letters(60)}",
        f"sk-ant-api03-{letters(4)}-{letters(88)}AA",
        f"sk-or-v1-{'0a' * 32}",
        f"xoxb-{'1' * 12}-{'2' * 13}-{letters(24)}",
        f"nvapi-{letters(3)}_{letters(60)}",
        f"pypi-AgEIcHlwaS5vcmc{letters(60)}-{letters(60)}",
        f"pypi-AgENdGVzdC5weXBpLm9yZw{letters(120)}",
        f"eyJ{letters(17)}.{letters(60)}.{letters(43)}",
        f"AKIA{letters(16).upper()}",
    ],
    ids=lambda token: token[:12],
)
def test_a_vendors_token_is_masked_whole(token):
    assert masked(f"401 for '{token}', retrying") == "401 for '***', retrying"


@pytest.mark.parametrize(
    "label", ["HF_TOKEN=", "PGPASSWORD=", "authtoken: ", "client_secret = ", "AWS_SECRET_ACCESS_KEY=", "--token "]
)
@pytest.mark.parametrize("value", ["hunter2", "1.2.3", "=1hunter2"])
def test_a_value_after_a_secrets_name_is_masked(label, value):
    assert masked(f"{label}{value} next") == f"{label}*** next"
