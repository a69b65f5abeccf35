"""A recipe: the settings of a training run, as a small TOML file."""

import re
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, ValidationError, model_validator

from unmask.encoders.backend import Pooling
from unmask.errors import InputError, describe_invalid
from unmask.reading.reader import TextSettings
from unmask.records import read_toml
from unmask.strict import Probability, Strict

RECIPES = Path(__file__).parent
# With its rows, which are offensive text and so not in the installed package.
DEFAULT_RECIPE = Path(__file__).parents[3] / "data" / "default.toml"

CutoffKind = Literal["token", "feature", "span"]


class EncoderSettings(Strict):
    name: str = "sentence-transformers/all-MiniLM-L6-v2"
    layers: tuple[int, ...] | None = Field(None, min_length=1)
    """Which of the pretrained layers to keep. All, if not given."""
    pooling: Pooling | None = None
    """If not given, an Unmask folder's own, and otherwise the mean."""
    dropout: Probability = 0.0
    train_word_embeddings: bool = False
    packed: bool = False
    """Store its weights in 8 bits, which halves the folder."""


class VocabularySettings(Strict):
    """Tokens for `text.languages`, added to an English encoder before the first stage that draws such rows."""

    tokens: int = Field(50_000, ge=1)
    multilingual_encoder: str = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"


class LoopSettings(Strict):
    epochs: int = Field(4, ge=0)
    batch_rows: int = Field(32, ge=2)
    learning_rate: float = Field(1e-4, gt=0)
    weight_decay: float = Field(0.01, ge=0)
    warmup_share: Probability = 0.06
    precision: Literal["auto", "float32", "bfloat16", "float16"] = "auto"
    patience_epochs: int = Field(0, ge=0)
    """Stop after this many epochs with no gain on the validation rows, and keep the best. 0 never stops early."""
    checkpoint_seconds: float = Field(120, ge=0)


class ObjectiveSettings(Strict):
    method: Literal["dual_encoder", "simcse", "simcse_triplets"] = "dual_encoder"
    temperature: float = Field(0.1, gt=0)
    keys: Literal["per_label", "own_text"] = "per_label"
    keys_per_label: int = Field(1, ge=1)
    key_tokens: int = Field(16, ge=4)
    memory_bank_keys: int = Field(0, ge=0)
    momentum: Probability = 0.99
    cutoff: tuple[CutoffKind, ...] = ()
    """Each adds a view of every row."""
    cutoff_share: float = Field(0.1, gt=0, lt=1)
    consistency_weight: float = Field(1.0, ge=0)
    rehearsal_weight: float = Field(2.0, ge=0)
    """With --from: how firmly the model is held to its old verdicts."""
    category_weight: float = Field(0.5, gt=0)
    """Of each category's loss, against 1 for the label's. Categories are trained if some row has several."""
    disputes_are_even: bool = False
    """Teach a row that is either harmless or harmful as an even chance, where otherwise any candidate is right."""
    early_layers: tuple[Annotated[int, Field(ge=1)], ...] = ()
    """After so many layers, the first token is also taught to tell harmless posts from the rest."""
    early_weight: float = Field(0.15, gt=0)


class SourceSettings(Strict):
    weight: float = Field(1.0, ge=0)
    """How often its rows are drawn, against 1 for other rows."""
    benign_weight: float | None = Field(None, ge=0)
    """In place of `weight`, for its benign rows."""
    relabel: dict[str, str] = {}
    language: str | None = None
    """In place of its rows' own."""
    assume: str | None = None
    """With `data.stored_labels`: the label of its rows that have none."""
    validate_on: bool = True
    """False keeps all its rows for training, as for near-twins that have no group."""
    is_traffic: bool = False
    """It is a random sample of real posts. All of it is held out, and its harmless rows stand for harmless traffic."""
    judges: tuple[str, ...] | None = None
    """The only categories that its rows teach."""
    holds: tuple[str, ...] = ()
    """Categories that each of its harmful rows holds, if it has them as a candidate."""
    lists_all: bool = False
    """Its rows name all their categories, so `data.hidden_categories` does not apply."""


_PLAIN_SOURCE = SourceSettings()


class DataSettings(Strict):
    validation_share: float = Field(0.1, gt=0, le=0.5)
    benign_labels: tuple[str, ...] = ()
    balance: Probability = 0.5
    """0 draws labels as often as they occur, and 1 all equally often."""
    rows_per_epoch: int | None = Field(None, ge=1)
    easy_row_weight: float = Field(1.0, gt=0, le=1)
    """Below 1, rows that the model already gets right are drawn less in later epochs."""
    remove: tuple[re.Pattern[str], ...] = ()
    """Marks that a source leaves in its text, which the model would use as shortcuts."""
    replace: dict[re.Pattern[str], str] = {}
    """Marks that stand for something, each with what a real post would have there."""
    extra_rows: tuple[Path, ...] = ()
    """Files or folders, relative to the recipe, that are read along with the data."""
    templates: Path | None = None
    """A folder of rows with slots to fill, relative to the recipe."""
    stored_labels: tuple[Path, ...] = ()
    """Folders, relative to the recipe, of labels by digest for the posts of the data."""
    precedence: tuple[str, ...] = ("self_harm", "violence", "hate", "sexual", "drugs", "harassment", "profanity", "allowed")
    """Of a row's categories, the first in this list is its label. After these, the rarest is."""
    side_categories: tuple[str, ...] = ()
    """Those that are never a post's label."""
    hidden_categories: tuple[str, ...] = ()
    """Those that a row may hold unsaid, if its label comes before them in `precedence`."""
    rehearsal: tuple[Path, ...] = ()
    """With --from: files of posts, which need no labels, on which the model keeps its old verdicts."""
    lexicon: Path | None = None
    """Terms to add to the built-in lexicon, relative to the recipe."""
    glossary: Path | None = None
    """A folder, relative to the recipe, of other languages' words with their English."""
    foreign_share: Probability | None = None
    """The share of drawn rows whose `language` is not English. If not given, as their weights have it."""
    sources: dict[str, SourceSettings] = {}
    """By file name, less its endings."""

    def source(self, name: str) -> SourceSettings:
        return self.sources.get(name, _PLAIN_SOURCE)


class Pivot(Strict):
    model: str
    back_model: str
    prompt: str = ""
    """Put before each text, for a model that must be told the direction."""
    back_prompt: str = ""


class AugmentSettings(Strict):
    """Each probability is the share of drawn rows that get it."""

    disguise: Probability = 0.15
    code_words: Probability = 0.0
    emoji: Probability = 0.0
    surround: Probability = 0.0
    unpunctuated: Probability = 0.0
    restyled: Probability = 0.0
    quoted: Probability = 0.0
    renamed: Probability = 0.0
    addressed: Probability = 0.0
    linked: Probability = 0.0
    eda: Probability = 0.0
    back_translation: Probability = 0.0
    names: Path | None = None
    """A file of people's names, relative to the recipe."""
    replies: Path | None = None
    """A file of replies to any quote, labelled `objects` or otherwise, relative to the recipe."""
    eda_word_share: float = Field(0.1, gt=0, le=1)
    wordnet: Path = Path("/usr/share/wordnet")
    pivots: tuple[Pivot, ...] = ()
    translation_cache: Path = Path("~/.cache/unmask/translations.sqlite")


class VerdictSettings(Strict):
    prototypes_per_label: int = Field(1, ge=1)
    prototype_rows: int = Field(2000, ge=1)
    """A label with more rows than this has its mean taken over a sample."""
    window_penalty: float = Field(0.5, ge=0)
    harm_share: float | None = Field(None, gt=0, lt=1)
    """The share of harmful posts at which scores are calibrated and thresholds set. If not given, that of the data."""
    review_false_positive_rate: Probability | None = None
    """The share of benign validation rows to send to review. If not given, the threshold with the best macro-F1."""
    review: dict[str, Probability] = {}
    """By label, in place of that."""
    block_precision: Probability = 0.95
    never_block: tuple[str, ...] = ("self_harm", "profanity")
    early_exit_loss: float | None = Field(None, ge=0, lt=0.5)
    """Gives the model an exit after each of `objective.early_layers`, which together lose this share of what it flags."""


class StageSettings(Strict):
    """More training after the first stage, on another mix of the same rows."""

    rows_per_epoch: int = Field(ge=1)
    epochs: int = Field(1, ge=1)
    batch_rows: int | None = Field(None, ge=2)
    foreign_share: Probability | None = None
    learning_rate: float = Field(gt=0)
    weights: dict[str, Annotated[float, Field(ge=0)]] = {}
    """By source, in place of its own."""
    keep_share: float = Field(0, ge=0, lt=1)
    """The stage ends on a mean of its encoder and the one that it began with, of which this is the share."""


class Recipe(Strict):
    name: str | None = None
    """The model's name. The output folder's, if not given."""
    seed: int = Field(0, ge=0)
    encoder: EncoderSettings = EncoderSettings()
    text: TextSettings = TextSettings()
    data: DataSettings = DataSettings()
    augment: AugmentSettings = AugmentSettings()
    objective: ObjectiveSettings = ObjectiveSettings()
    loop: LoopSettings = LoopSettings()
    vocabulary: VocabularySettings | None = None
    stages: tuple[StageSettings, ...] = ()
    verdicts: VerdictSettings = VerdictSettings()

    def by_stage(self) -> list[Self]:
        """This recipe, and then one for each later stage."""
        recipes = [self]
        for stage in self.stages:
            weights = ((name, {"weight": weight, "benign_weight": None}) for name, weight in stage.weights.items())
            sources = self.data.sources | {name: self.data.source(name).model_copy(update=each) for name, each in weights}
            data = {"rows_per_epoch": stage.rows_per_epoch, "foreign_share": stage.foreign_share, "sources": sources}
            loop = {"epochs": stage.epochs, "learning_rate": stage.learning_rate, "patience_epochs": 0}
            loop["batch_rows"] = stage.batch_rows or self.loop.batch_rows
            changes = {"data": self.data.model_copy(update=data), "loop": self.loop.model_copy(update=loop)}
            recipes.append(self.model_copy(update={"seed": self.seed + len(recipes), **changes}))
        return recipes

    @model_validator(mode="after")
    def _methods_can_run(self) -> Self:
        if self.objective.method == "simcse" and not self.encoder.dropout:
            raise ValueError("simcse learns from dropout, so encoder.dropout must be above 0")
        if self.objective.method != "dual_encoder" and (self.objective.cutoff or self.augment.eda or self.augment.pivots):
            raise ValueError("cutoff, eda and back-translation work only with objective.method dual_encoder")
        if self.objective.method != "dual_encoder" and (self.stages or self.vocabulary):
            raise ValueError("stages and vocabulary work only with objective.method dual_encoder")
        if self.verdicts.early_exit_loss is not None and not self.objective.early_layers:
            raise ValueError("verdicts.early_exit_loss needs objective.early_layers")
        if self.vocabulary and not self.text.languages:
            raise ValueError("vocabulary needs text.languages")
        if bool(self.augment.back_translation) != bool(self.augment.pivots):
            raise ValueError("augment.back_translation and augment.pivots must be given together")
        if (self.augment.renamed or self.augment.addressed) and not self.augment.names:
            raise ValueError("augment.renamed and augment.addressed need augment.names")
        return self

    @classmethod
    def load(cls, name_or_file: str, overrides: dict[str, Any] | None = None) -> Self:
        """`overrides` has dotted keys, such as `loop.epochs`."""
        built_in = {path.stem: path for path in (*RECIPES.glob("*.toml"), DEFAULT_RECIPE)}
        path = built_in.get(name_or_file, Path(name_or_file))
        if path == DEFAULT_RECIPE and not path.is_file():
            raise InputError("the default recipe and its rows are in the repository: pass --recipe CLONE/data/default.toml")
        if not path.is_file():
            raise InputError(f"the recipe {name_or_file!r} is neither a file nor one of {', '.join(sorted(built_in))}")
        settings = read_toml(path)
        for key, value in (overrides or {}).items():
            *sections, last = key.split(".")
            table = settings
            for section in sections:
                if not isinstance(table := table.setdefault(section, {}), dict):
                    raise InputError(f"cannot set {key}: {section} is not a section of the recipe")
            table[last] = value
        try:
            recipe = cls.model_validate(settings)
        except ValidationError as error:
            raise InputError(f"recipe {path}: {describe_invalid(error.errors())}") from error
        data = recipe.data
        paths = {
            "extra_rows": tuple(path.parent / rows for rows in data.extra_rows),
            "stored_labels": tuple(path.parent / labels for labels in data.stored_labels),
            "rehearsal": tuple(path.parent / rows for rows in data.rehearsal),
            "templates": data.templates and path.parent / data.templates,
            "glossary": data.glossary and path.parent / data.glossary,
            "lexicon": data.lexicon and path.parent / data.lexicon,
        }
        files = {key: path.parent / file for key in ("names", "replies") if (file := getattr(recipe.augment, key))}
        beside = {"data": data.model_copy(update=paths), "augment": recipe.augment.model_copy(update=files)}
        return recipe.model_copy(update=beside)
