"""A training run, from files to a model folder."""

import shutil
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from random import Random

import torch

from unmask.engine.moderator import Moderator
from unmask.errors import InputError
from unmask.model.folder import LEXICON, MANIFEST, TABLES, ModelFolder, check_free, model_path
from unmask.reading.languages.detector import ENGLISH
from unmask.reading.lexicon import Lexicon
from unmask.reading.reader import PostReader
from unmask.reading.reveal.revealer import Revealer
from unmask.reading.tables import Tables
from unmask_training.augment.augmenter import Augmenter
from unmask_training.data.dataset import Dataset, listing, with_detected_languages
from unmask_training.data.glossary import read_glossary, watch_words
from unmask_training.data.labels import labels_of
from unmask_training.data.language_tables import with_languages
from unmask_training.data.loading import DataOptions, load_dataset
from unmask_training.data.rehearsal import rehearsal_texts
from unmask_training.data.reveal_tables import BUILT_IN_LEXICON, build_tables
from unmask_training.data.rows import Columns, Row, read_rows
from unmask_training.encoder.encoder import load_encoder
from unmask_training.encoder.vocabulary import extend_vocabulary
from unmask_training.export.examples import with_examples
from unmask_training.export.folders import Parts, export_continued, export_embedder, export_labelled
from unmask_training.loop.checkpoints import checkpoint_folder, checkpoint_path
from unmask_training.loop.loop import Loop, Stage, start_accelerator
from unmask_training.loop.sampler import Sampler
from unmask_training.loop.text_sampler import Example, TextSampler, read_triplets
from unmask_training.loop.validation import validator
from unmask_training.objectives.anchored import Anchored
from unmask_training.objectives.dual_encoder import DualEncoder
from unmask_training.objectives.simcse import SimCse
from unmask_training.recipes.recipe import Recipe, VocabularySettings

_KEYS_A_CATEGORY_PROTOTYPE = 32


@dataclass(frozen=True)
class Job:
    paths: Sequence[Path]
    out: Path
    recipe: Recipe
    options: DataOptions
    base: Path | None = None
    """The model to continue from."""
    resume: bool = False


def train(job: Job) -> None:
    if job.resume and (job.out / MANIFEST).is_file() and checkpoint_folder(job.out).is_dir():
        # It was killed between writing the model and removing its checkpoint.
        shutil.rmtree(checkpoint_folder(job.out), ignore_errors=True)
        print(f"{job.out} is complete.")
        return
    check_free(job.out)
    run = _Run(replace(job, recipe=_with_encoders_reading(job.recipe)))
    if job.base and job.recipe.objective.method != "dual_encoder":
        raise InputError("--from continues a model on labelled rows: for SimCSE, give the folder as --encoder")
    if job.base:
        run.continue_from(Moderator.load(job.base, device="cpu"))
    elif job.recipe.objective.method == "dual_encoder":
        run.dual_encoder()
    else:
        run.simcse()


def _with_encoders_reading(recipe: Recipe) -> Recipe:
    """An Unmask folder's encoder has learnt to read its languages, rewritten in its own way."""
    path = model_path(recipe.encoder.name)
    if not (path / MANIFEST).is_file():
        return recipe
    own = ModelFolder.open(path).manifest.text
    inherited = {key: getattr(own, key) for key in ("languages", "rewrite") if key not in recipe.text.model_fields_set}
    encoder = recipe.encoder.model_copy(update={"name": str(path)})
    return recipe.model_copy(update={"encoder": encoder, "text": recipe.text.model_copy(update=inherited)})


class _Run:
    def __init__(self, job: Job) -> None:
        self._job = job
        self._recipe = job.recipe
        self._accelerator = start_accelerator(job.recipe.loop)
        self._say = self._accelerator.print
        torch.manual_seed(job.recipe.seed)

    def dual_encoder(self) -> None:
        job, recipe = self._job, self._recipe
        dataset = load_dataset(job.paths, recipe, job.options, self._say)
        checkpoint = self._checkpoint(dataset.training)
        parts, reader = self._parts(recipe, dataset.training)
        # With a share of foreign rows to draw, a recipe says itself which those are.
        dataset = with_detected_languages(dataset, reader) if recipe.data.foreign_share is None else dataset
        augmenter = self._augmenter(dataset, parts)
        objective = DualEncoder(parts.encoder, recipe.objective, dataset.labels.benign_mask)
        vocabulary = recipe.vocabulary
        for number, stage in enumerate(recipe.by_stage()):
            if vocabulary and stage.data.foreign_share != 0:
                parts, vocabulary = self._with_more_tokens(parts, vocabulary, dataset, objective), None
                reader = PostReader(parts.tokenizer, reader.revealer, recipe.text)
            sampler = Sampler(dataset, stage, reader, augmenter)
            watched = stage.loop.patience_epochs
            validate = validator(objective, dataset, sampler, reader, recipe.objective.temperature) if watched else None
            own_checkpoint = checkpoint.with_suffix(f".{number}.pt") if number else checkpoint
            with parts.encoder.keeping(recipe.stages[number - 1].keep_share if number else 0):
                Loop(Stage(objective, sampler, stage.loop, stage.seed, own_checkpoint, validate), self._accelerator).run()

        def export() -> str:
            random = Random(recipe.seed)
            draws = [sampler.keys.of_categories(random) for _ in range(_KEYS_A_CATEGORY_PROTOTYPE)]
            category_means = objective.mean_keys(draws) if dataset.labels.categories else None
            return export_labelled(job.out, parts, dataset, category_means, augmenter)

        self._finish(export)

    def continue_from(self, base: Moderator) -> None:
        job, folder = self._job, base.folder
        own: dict[str, object] = {"name": str(folder.path), "pooling": folder.manifest.pooling, "layers": None}
        # Corrections are found by the word embeddings, so those must stay as they are.
        own |= {"train_word_embeddings": False} if base.corrector else {}
        encoder = self._recipe.encoder.model_copy(update=own)
        recipe = self._recipe.model_copy(update={"encoder": encoder, "text": folder.manifest.text})
        dataset = load_dataset(job.paths, recipe, job.options, self._say, labels_of(base))
        checkpoint = self._checkpoint([base.model_id, *dataset.training])
        parts, reader = self._parts(recipe)
        dataset = with_detected_languages(dataset, reader)
        new_rows = [row for row in dataset.training if len(row.labels) == 1 and row.labels[0] not in folder.manifest.labels]
        manifest, prototypes = with_examples(base, new_rows, dataset.labels)
        rehearsal = [reader.read(text).windows[0].ids for text in rehearsal_texts(recipe, dataset, parts.lexicon, self._say)]
        objective = Anchored(parts.encoder, manifest, prototypes, rehearsal, recipe.objective)
        sampler = Sampler(dataset, recipe, reader, self._augmenter(dataset, parts))
        Loop(Stage(objective, sampler, recipe.loop, recipe.seed, checkpoint), self._accelerator).run()
        self._finish(lambda: export_continued(job.out, parts, dataset, manifest, prototypes))

    def simcse(self) -> None:
        job, recipe = self._job, self._recipe
        examples: list[Example]
        if recipe.objective.method == "simcse_triplets":
            examples, skipped = read_triplets(job.paths)
        else:
            table = read_rows(job.paths, Columns(job.options.columns.text, need_labels=False))
            # A duplicate would be its own negative.
            examples, skipped = list({row.duplicate_key: (row.text,) for row in table.rows}.values()), table.skipped
        self._say("\n".join([f"distinct rows: {len(examples)}", *listing("skipped rows", skipped)]))
        checkpoint = self._checkpoint(examples)
        parts, reader = self._parts(recipe)
        sampler = TextSampler(examples, reader, recipe.loop.batch_rows, recipe.data.rows_per_epoch, recipe.seed)
        objective = SimCse(parts.encoder, recipe.objective)
        Loop(Stage(objective, sampler, recipe.loop, recipe.seed, checkpoint), self._accelerator).run()
        self._finish(lambda: export_embedder(job.out, parts, len(examples)))

    def _checkpoint(self, rows: Iterable[object]) -> Path:
        return checkpoint_path(self._job.out, self._recipe, rows, self._accelerator.num_processes, self._job.resume)

    def _parts(self, recipe: Recipe, rows: Sequence[Row] = ()) -> tuple[Parts, PostReader]:
        encoder, tokenizer = load_encoder(recipe.encoder, recipe.text.window_tokens)
        # An Unmask folder's encoder has learnt to read with its own tables and lexicon.
        own_tables = Path(recipe.encoder.name) / TABLES
        tables = Tables.read(own_tables) if own_tables.is_file() else build_tables()
        glossary = read_glossary(recipe.data.glossary)
        own_lexicon = own_tables.with_name(LEXICON)
        lexicon = Lexicon.read(own_lexicon if own_lexicon.is_file() else BUILT_IN_LEXICON) + watch_words(glossary)
        if recipe.data.lexicon:
            lexicon += Lexicon.read(recipe.data.lexicon)
        if recipe.text.languages and not tables.words_by_language:
            tables = with_languages(tables, recipe.text.languages, glossary, rows, {term.text for term in lexicon.terms})
        reader = PostReader(tokenizer, Revealer(tables, lexicon, recipe.text.rewrite, recipe.text.languages), recipe.text)
        return Parts(recipe, encoder, tokenizer, tables, lexicon), reader

    def _augmenter(self, dataset: Dataset, parts: Parts) -> Augmenter:
        # The others then find its translations in the cache.
        with self._accelerator.main_process_first():
            return Augmenter(parts.recipe.augment, parts.lexicon, parts.tables, dataset)

    def _with_more_tokens(self, parts: Parts, settings: VocabularySettings, dataset: Dataset, objective: DualEncoder) -> Parts:
        recipe = parts.recipe
        self._say(f"adding up to {settings.tokens} tokens for other languages")
        texts: dict[str, list[str]] = {language: [] for language in recipe.text.languages if language != ENGLISH}
        for row in dataset.training:
            texts.get(row.language, []).append(row.text)
        glossary, watched = read_glossary(recipe.data.glossary), parts.lexicon.watch_words
        tokenizer, embeddings = extend_vocabulary(parts.encoder, parts.tokenizer, settings, texts, glossary, watched)
        objective.add_tokens(embeddings)
        return replace(parts, tokenizer=tokenizer)

    def _finish(self, export: Callable[[], str]) -> None:
        accelerator = self._accelerator
        accelerator.wait_for_everyone()
        accelerator.end_training()
        if accelerator.is_main_process:
            print(export())
            shutil.rmtree(checkpoint_folder(self._job.out))
            print(f"\nWrote {self._job.out}. Serve it with: unmask serve --model {self._job.out}")
