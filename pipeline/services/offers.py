"""The models that a server offers: which are in a cloud, and which gemma is the best."""

import re
from collections.abc import Iterable
from typing import NamedTuple

PREFERRED_MODEL = "gemma4:26b"

# Services that run models for the public. Any other name may be the owner's own machine, wherever it stands.
_CLOUD_DOMAINS = """
    ai21.com aimlapi.com anthropic.com api.cloudflare.com api.nvidia.com baseten.co bigmodel.cn cerebras.ai chutes.ai
    cognitive.microsoft.com cognitiveservices.azure.com cohere.ai cohere.com ai.azure.com ai-gateway.vercel.sh
    ai.cloudflare.com deepinfra.com deepseek.com featherless.ai fireworks.ai friendli.ai githubcopilot.com
    googleapis.com groq.com hf.co huggingface.cloud huggingface.co hyperbolic.xyz llama.com minimax.io mistral.ai
    models.github.ai moonshot.ai moonshot.cn nebius.ai nebius.com nousresearch.com novita.ai ollama.ai ollama.com
    openai.azure.com openai.com opencode.ai openrouter.ai perplexity.ai poe.com portkey.ai replicate.com requesty.ai
    sambanova.ai scaleway.ai siliconflow.cn siliconflow.com together.ai together.xyz venice.ai volces.com x.ai z.ai
"""
_CLOUD_REGIONS = r"(?:^|\.)(?:bedrock[\w.-]*\.(?:amazonaws\.com|api\.aws)|dashscope[\w.-]*\.aliyuncs\.com)$"
_SMALLEST_USEFUL = 2e9


class Offer(NamedTuple):
    """Whatever the server does not tell is empty or 0."""

    name: str
    is_cloud: bool = False
    family: str = ""
    format: str = ""
    parameters: float = 0
    context: int = 0
    is_loaded: bool = True

    @property
    def can_chat(self) -> bool:
        return not re.search(r"embed|rerank|bert", f"{self.name} {self.family}".lower())

    @property
    def is_gemma(self) -> bool:
        """Not shieldgemma, codegemma and their like, which are of the family but cannot do this work."""
        name = self.name.lower().rpartition("/")[2]
        return self.can_chat and "gemma" in (self.family.lower() or name) and not re.search(r"[a-z]gemma", name)


def is_cloud_host(host: str) -> bool:
    host = host.lower().rstrip(".")
    is_listed = any(f".{host}".endswith(f".{domain}") for domain in _CLOUD_DOMAINS.split())
    return is_listed or bool(re.search(_CLOUD_REGIONS, host))


def is_cloud_name(name: str) -> bool:
    return name.lower().endswith((":cloud", "-cloud"))


def parameters_in(text: str) -> float:
    """From a size such as `268.10M`, or a name such as `gemma-4-26B-A4B-it`."""
    size = re.search(r"(\d+(?:\.\d+)?)([mb])(?![a-z])", text.lower())
    return float(size[1]) * {"m": 1e6, "b": 1e9}[size[2]] if size else 0


def best_gemma(offers: Iterable[Offer]) -> str | None:
    gemmas = sorted(offer for offer in offers if offer.is_gemma and not offer.is_cloud)
    return max(gemmas, key=_merit).name if gemmas else None


def _merit(offer: Offer) -> tuple[float, ...]:
    """In this order. Ollama's builds other than GGUF can ignore a schema, which is still better than a toy's answer."""
    name = offer.name.lower()
    parameters = offer.parameters or parameters_in(name)
    generation = re.search(r"gemma-?(\d)(?![\d.]*[bm]\b)", f"{offer.family.lower()} {name}")
    return (
        name == PREFERRED_MODEL,
        not 0 < parameters < _SMALLEST_USEFUL,
        offer.format.lower() == "gguf" if offer.format else not re.search(r"mlx|nvfp4|mxfp8", name),
        int(generation[1]) if generation else 1,
        parameters,
        "gemma" in name,
    )
