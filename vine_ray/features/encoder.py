"""A Hugging Face encoder of the BERT family, as a vector for each word."""

import hashlib
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from itertools import chain, pairwise
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from vine_ray.arrays import Array, offsets_of, owners, ranges, select_groups
from vine_ray.errors import UserError, import_extra
from vine_ray.features.fixed_layers import fixed
from vine_ray.table.words import Words

_WORD_PIECES = 12  # a longer word, such as a URL, is cut short
_WINDOW, _MARGIN = 256, 8  # in pieces; and the words of context that windows share


def quickest_type(device: torch.device) -> torch.dtype:
    """bfloat16 where the hardware has it. T4 and V100 only emulate it, which is slower."""
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = torch.cpu._is_avx512_bf16_supported()
    return torch.bfloat16 if native else torch.float32


def best_device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


@dataclass(frozen=True)
class Windows:
    """Sentences as rows of pieces. A long one has several, and each word is read from one."""

    offsets: Array
    pieces: Array
    word: Array  # for each piece, the word that it speaks for, or -1
    sentence: Array  # for each window

    @property
    def lengths(self) -> Array:
        return np.diff(self.offsets)

    def batches(self, windows: Array, pieces: int) -> Iterator[Array]:
        """Windows of about one length, with about this many pieces in all."""
        windows = windows[np.argsort(-self.lengths[windows], kind="stable")]
        start = 0
        while start < len(windows):
            count = max(pieces // int(self.lengths[windows[start]]), 1)
            yield windows[start : start + count]
            start += count

    def padded(self, windows: Array) -> tuple[Array, Array]:
        """[windows, longest]: positions in `pieces`, and which of them are real."""
        lengths = self.lengths[windows]
        real = np.arange(lengths.max()) < lengths[:, None]
        return (self.offsets[windows, None] + np.arange(lengths.max())) * real, real


def _pretrained(kind: str, name: str, **options: Any) -> Any:
    """The hub is asked only for what is not on this machine yet."""
    transformers = import_extra("transformers", "accurate")
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    load = getattr(transformers, kind).from_pretrained
    with suppress(OSError, ValueError):
        return load(name, local_files_only=True, **options)
    try:
        return load(name, **options)
    except (OSError, ValueError) as error:
        raise UserError(f"The encoder '{name}' could not be loaded: {error}") from None


@cache
def load_tokenizer(name: str) -> Any:
    tokenizer = _pretrained("AutoTokenizer", name, add_prefix_space=True)
    if len(tokenizer) <= len(tokenizer.all_special_ids):  # made up, for want of its files
        raise UserError(f"The encoder '{name}' has no vocabulary: its files are incomplete")
    return tokenizer


class Encoder:
    """The embeddings and frozen lower layers; and `upper`, the pretrained layers above them."""

    def __init__(
        self, name: str, frozen: int, tuned: int, device: torch.device, int8: bool = False
    ) -> None:
        """`int8` counts only on a CPU that has no bfloat16."""
        self.tokenizer, self.device, self.type = load_tokenizer(name), device, quickest_type(device)
        self.int8 = int8 and self.type == torch.float32
        model = _pretrained("AutoModel", name, dtype=torch.float32, attn_implementation="sdpa")
        layers = getattr(getattr(model, "encoder", None), "layer", None)
        if layers is None or not hasattr(layers[0].attention, "self"):
            raise UserError(f"'{name}' is not of the BERT family (BERT, RoBERTa, XLM-R, CamemBERT)")
        tuned = min(tuned, len(layers))
        frozen = min(frozen, len(layers) - tuned)
        # A sample of the weights is enough to tell one encoder from another.
        sample = model.embeddings.word_embeddings.weight[::97], *layers[0].parameters()
        contents = b"".join(tensor.detach().numpy().tobytes() for tensor in sample)
        self.fingerprint = hashlib.sha256(contents).hexdigest()[:16]
        self.size = int(model.config.hidden_size)
        self._window = min(_WINDOW, model.config.max_position_embeddings - 2) - 2
        model.eval()
        self._embeddings = model.embeddings.requires_grad_(False).to(device)
        self._lower = fixed(layers[:frozen].to(device, self.type), self.int8)
        self.upper: nn.ModuleList = layers[frozen : frozen + tuned]

    def windows(self, words: Words, sentences: Array) -> Windows:
        """Each distinct form is tokenised once. One that gives no piece counts as unknown."""
        chosen, offsets = select_groups(words.offsets, sentences)
        forms, form = np.unique(words["form"].codes[chosen], return_inverse=True)
        texts = [text[:200] for text in words["form"].values.take(forms).to_pylist()]
        options = {"add_special_tokens": False, "split_special_tokens": True}
        split = self.tokenizer(texts, **options)["input_ids"] if texts else []
        longest = min(_WORD_PIECES, self._window // (2 * _MARGIN + 2) + 1)
        split = [pieces[:longest] or [self.tokenizer.unk_token_id] for pieces in split]
        items, word_offsets = select_groups(offsets_of(list(map(len, split))), form)
        pieces = np.fromiter(chain.from_iterable(split), np.int64)[items]

        spans = np.array(list(self._spans(offsets, word_offsets)), np.int64).reshape(-1, 5)
        sentence, start, stop, first, last = spans.T
        lengths = word_offsets[stop] - word_offsets[start]
        source, bounds = ranges(word_offsets[start], lengths), offsets_of(lengths + 2)
        inner = ranges(bounds[:-1] + 1, lengths)
        row = np.full(bounds[-1], self.tokenizer.sep_token_id)
        row[bounds[:-1]], row[inner] = self.tokenizer.cls_token_id, pieces[source]
        owner, word = owners(word_offsets)[source], np.full(bounds[-1], -1)
        own = (owner >= np.repeat(first, lengths)) & (owner < np.repeat(last, lengths))
        word[inner[own]] = chosen[owner[own]]
        return Windows(bounds, row, word, sentences[sentence])

    def _spans(self, offsets: Array, word_offsets: Array) -> Iterator[tuple[int, ...]]:
        """For each window: its sentence, the words that it holds, and those that it speaks for."""
        for sentence, (opening, end) in enumerate(pairwise(offsets)):
            first = opening
            while first < end:
                start = max(first - _MARGIN, opening)
                room = word_offsets[start] + self._window
                stop = min(end, word_offsets.searchsorted(room, "right") - 1)
                last = end if stop == end else max(stop - _MARGIN, first + 1)
                yield sentence, start, stop, first, last
                first = last

    @torch.no_grad()
    def lower(self, pieces: Array, real: Array) -> Tensor:
        """[windows, longest, size] after the frozen layers."""
        ids = torch.from_numpy(np.where(real, pieces, self.tokenizer.pad_token_id)).to(self.device)
        hidden: Tensor = self._embeddings(input_ids=ids).to(self.type)
        mask = attention_mask(real, self.device)
        for layer in self._lower:
            hidden = layer(hidden, mask)
        return hidden


def attention_mask(real: Array, device: torch.device) -> Tensor | None:
    return None if real.all() else torch.from_numpy(real).to(device)[:, None, None, :]


class Top(nn.Module):
    """The fine-tuned layers, a learnt mix of their outputs, and the mean over a word's pieces."""

    def __init__(self, layers: nn.ModuleList) -> None:
        super().__init__()
        self.layers = layers
        for part in layers.modules():  # in so few epochs, their dropout is not worth its time
            if isinstance(part, nn.Dropout):
                part.p = 0.0
        self.mix = nn.Parameter(torch.linspace(-1, 1, len(layers) + 1))

    def forward(self, hidden: Tensor, real: Array, target: Array, count: int) -> Tensor:
        """[count, size]. `target` gives each piece's row in the result, or -1."""
        used = np.flatnonzero(target.ravel() >= 0)
        at, rows = (torch.from_numpy(a).to(hidden.device) for a in (used, target.ravel()[used]))
        mask, shares = attention_mask(real, hidden.device), self.mix.float().softmax(0)
        mixed = shares[0] * hidden.flatten(0, 1).index_select(0, at).float()
        for share, layer in zip(shares[1:], self.layers, strict=True):
            with torch.autocast(
                hidden.device.type, torch.bfloat16, self.training and hidden.dtype == torch.bfloat16
            ):
                hidden = layer(hidden, mask).to(hidden.dtype)
            mixed = mixed + share * hidden.flatten(0, 1).index_select(0, at).float()
        totals = mixed.new_zeros(count, mixed.shape[1]).index_add(0, rows, mixed)
        return totals / torch.bincount(rows, minlength=count).clamp(min=1)[:, None]
