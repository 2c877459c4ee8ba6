"""Finding a checkpoint, with a message that says what to do when it cannot be had."""

from importlib.util import find_spec
from pathlib import Path
from typing import Any

from huggingface_hub import errors, hf_hub_download
from transformers import AutoConfig, AutoModelForCausalLM, AutoTokenizer, BitsAndBytesConfig
from transformers.models.auto.modeling_auto import MODEL_FOR_CAUSAL_LM_MAPPING_NAMES

from steergauge.errors import Unavailable, UserError, missing_extra, unknown_name
from steergauge.store.keys import fingerprint

DeviceMap = str | dict[str, str | int]

_MODEL_FILES = {".json", ".safetensors", ".bin", ".model", ".jinja", ".txt"}


def expand_home(name: str | Path) -> str:
    return str(Path(name).expanduser()) if str(name).startswith("~") else str(name)


def resolve_revision(name: str, revision: str | None = None) -> str:
    """The commit that `revision` means on the hub, or for a folder a hash of its model files."""
    if Path(name).is_dir():
        if not (Path(name) / "config.json").is_file():
            raise UserError(f"The folder {name} has no config.json. Name one written by save_pretrained.")
        return fingerprint({file.name: file for file in Path(name).iterdir() if file.suffix in _MODEL_FILES})
    try:
        config = hf_hub_download(name, "config.json", revision=revision)
    except errors.GatedRepoError:
        raise Unavailable(
            f"The model {name} is gated. Accept its terms at https://huggingface.co/{name}, "
            "then run `hf auth login` or set HF_TOKEN."
        ) from None
    except errors.RevisionNotFoundError:
        raise UserError(
            f"The model {name} has no revision '{revision}'. Correct it or leave it out."
        ) from None
    except (errors.HFValidationError, errors.HfHubHTTPError, errors.EntryNotFoundError) as error:
        raise Unavailable(
            f"The model '{name}' was not found: it is not a folder, and the Hugging Face hub did not serve "
            f"it ({type(error).__name__}). Check the spelling and the network. For a private or gated model, "
            "get access on its hub page, then run `hf auth login` or set HF_TOKEN."
        ) from None
    return Path(config).parent.name  # the hub's cache keeps a file under snapshots/<commit>/


def read_config(name: str, revision: str) -> Any:
    try:
        config = AutoConfig.from_pretrained(name, revision=revision, trust_remote_code=False)
    except (OSError, ValueError) as error:
        raise UserError(f"transformers cannot read the configuration of {name}: {error}") from None
    if config.model_type not in MODEL_FOR_CAUSAL_LM_MAPPING_NAMES:
        raise UserError(f"{name} is a '{config.model_type}' model. Name a causal language model.")
    return config


def load_tokenizer(name: str, revision: str) -> Any:
    try:
        return AutoTokenizer.from_pretrained(name, revision=revision)
    except (OSError, ValueError) as error:
        raise UserError(f"Cannot load the tokenizer of {name}: {error}") from None


def load_checkpoint(
    name: str, revision: str, dtype: str, device_map: DeviceMap, quantize: str | None
) -> tuple[Any, Any]:
    """A newly loaded model, and its tokenizer."""
    config = read_config(name, revision)
    tokenizer = load_tokenizer(name, revision)
    options = {"quantization_config": _four_bit(quantize, dtype)} if quantize else {}
    # Some versions of transformers would pick SDPA, which drops Gemma-2's cap on attention scores.
    if getattr(config.get_text_config(), "attn_logit_softcapping", None):
        options["attn_implementation"] = "eager"
    try:
        model, report = AutoModelForCausalLM.from_pretrained(
            name, revision=revision, dtype=dtype, device_map=device_map, output_loading_info=True, **options
        )
    except OSError as error:
        raise UserError(f"Cannot load {name}: {error}") from None
    if missing := sorted(report["missing_keys"]):  # transformers would fill them with random numbers
        raise UserError(
            f"{name} has no weights for {', '.join(missing[:3])}. Name a whole causal language model."
        )
    return model.eval(), tokenizer


def _four_bit(quantize: str, dtype: str) -> Any:
    if quantize != "4bit":
        raise unknown_name("quantize", quantize, ["4bit"])
    if not find_spec("bitsandbytes"):
        raise missing_extra("4-bit loading", "quant")
    return BitsAndBytesConfig(load_in_4bit=True, bnb_4bit_quant_type="nf4", bnb_4bit_compute_dtype=dtype)
