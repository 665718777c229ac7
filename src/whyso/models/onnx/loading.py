"""Opening an ONNX file, with the configuration and the tokenizer that were exported with it."""

import os
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from whyso.core.errors import ModelError, SettingError, cause, quote, quote_all, require
from whyso.models.saved import SavedModel, read_settings

_USUAL_GRAPHS = ("model.onnx", "onnx/model.onnx")
_TOKENIZER_FILES = ("tokenizer.json", "tokenizer_config.json", "vocab.txt", "vocab.json")
_COMPANIONS = (
    *("config*.json", "modules.json", "sentence_bert_config.json", "[0-9]*_*/config.json"),
    *("*token*.json", "vocab.*", "merges.txt", "*.model"),
)
# These count positions from just past the padding id.
_OFFSET_POSITIONS = ("*roberta*", "camembert", "data2vec-text", "longformer", "mpnet")


@dataclass(frozen=True)
class Export:
    """An ONNX file, and the folder of its configuration and its tokenizer."""

    graph: Path
    folder: Path

    @classmethod
    def of(cls, saved: SavedModel) -> "Export":
        """Find the graph of a saved model, and download it if it is on the hub."""
        graph = saved.file
        if graph is None:
            name = _choose_graph(saved)
            graph = saved.fetch(saved.matching(f"{name}*", *_COMPANIONS)) / name
        # Optimum puts the other files beside the graph, and Transformers.js one folder up.
        folder = graph.parent.resolve()
        graph = folder / graph.name
        if not (folder / "config.json").is_file():
            above = read_settings(folder.parent / "config.json")
            folder = folder.parent if "model_type" in above or "id2label" in above else folder
        return cls(graph, folder)

    @property
    def files(self) -> list[Path]:
        """The graph, its external weights, and the files that were exported with it."""
        weights = (x for x in self.graph.parent.iterdir() if x.name.startswith(self.graph.name))
        folders = {self.folder, self.graph.parent}
        found = (file for each in folders for name in _COMPANIONS for file in each.glob(name))
        return [file for file in (*weights, *found) if file.is_file()]

    def settings(self, name: str) -> Any:
        """Return the content of one of the export's JSON files, or {}."""
        return read_settings(self.folder / name)

    @property
    def token_limit(self) -> int | None:
        """The number of positions that the configuration gives the network."""
        config = self.settings("config.json")
        count: int | None = config.get("max_position_embeddings") or config.get("n_positions")
        if count and any(fnmatchcase(config.get("model_type", ""), x) for x in _OFFSET_POSITIONS):
            count -= config.get("pad_token_id", 1) + 1
        return count

    def open_session(self, device: str | None) -> Any:
        """Open the graph, by default on a GPU where onnxruntime has one."""
        require("onnx", "An ONNX model", "onnxruntime")
        import onnxruntime

        providers = _providers(device, onnxruntime.get_available_providers())
        options = onnxruntime.SessionOptions()
        options.log_severity_level = 4
        # Idle threads that spin would slow an audit's other workers.
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        threads = os.environ.get("OMP_NUM_THREADS", "")
        options.intra_op_num_threads = int(threads) if threads.isdecimal() else 0
        try:
            return onnxruntime.InferenceSession(str(self.graph), options, providers=providers)
        except Exception as error:
            raise ModelError(
                f"onnxruntime cannot load {quote(str(self.graph), 200)} ({cause(error)}). Export "
                "it again, or open it yourself and pass (session, tokenizer)."
            ) from error

    def load_tokenizer(self) -> Any:
        """Load the tokenizer: by transformers, or a lone tokenizer.json by tokenizers."""
        folders = (self.graph.parent, self.folder, self.graph.parent.parent)
        has_one = (x for x in folders if any((x / name).is_file() for name in _TOKENIZER_FILES))
        if (folder := next(has_one, None)) is None:
            raise ModelError(
                f"{quote(str(self.graph), 200)} has no tokenizer beside it or one folder up. Save "
                "one there with tokenizer.save_pretrained(), or pass (session, tokenizer)."
            )
        is_lone = not (folder / "tokenizer_config.json").is_file()
        is_lone &= (folder / "tokenizer.json").is_file()
        require("onnx", "An ONNX model's tokenizer", "tokenizers" if is_lone else "transformers")
        try:
            if is_lone:
                from tokenizers import Tokenizer

                return Tokenizer.from_file(str(folder / "tokenizer.json"))
            from transformers import AutoTokenizer

            tokenizer = AutoTokenizer.from_pretrained(folder, trust_remote_code=False)
            # With its vocabulary missing, a tokenizer loads all the same, and knows no words.
            if len(tokenizer) <= len(tokenizer.all_special_tokens) + 1:
                raise ValueError("it has no vocabulary")
        except Exception as error:
            raise ModelError(
                f"Cannot load the tokenizer in {quote(str(folder), 200)} ({cause(error)}). Save "
                "it again with tokenizer.save_pretrained(), or pass (session, tokenizer)."
            ) from error
        return tokenizer


def _choose_graph(saved: SavedModel) -> str:
    names = saved.matching(*_USUAL_GRAPHS)[:1] or saved.matching("*.onnx")
    if len(names) > 1:
        raise ModelError(
            f"{quote(saved.name, 200)} has several ONNX files, and no model.onnx: "
            f"{quote_all(names)}. Give the path of one."
        )
    return names[0]


def _providers(device: str | None, available: list[str]) -> list[Any]:
    has_cuda = "CUDAExecutionProvider" in available
    kind, _, number = str(device or ("cuda" if has_cuda else "cpu")).partition(":")
    if kind == "cpu":
        return ["CPUExecutionProvider"]
    if kind == "cuda" and has_cuda and (number or "0").isdecimal():
        return [("CUDAExecutionProvider", {"device_id": int(number or 0)}), "CPUExecutionProvider"]
    raise SettingError(
        f'Cannot run an ONNX model on the device {quote(device)}. Try "cpu", or open it with the '
        "provider of your choice and pass (session, tokenizer)."
    )
