"""A training run, from files to a model folder."""

import shutil
from collections.abc import Sequence
from pathlib import Path

from unmask.engine.windows import PostReader
from unmask.model.folder import check_free
from unmask.text.lexicon import Lexicon
from unmask.text.reveal import Revealer
from unmask_training.augment.augmenter import Augmenter
from unmask_training.data.dataset import build_dataset, clean
from unmask_training.data.labels import LabelSet, map_labels
from unmask_training.data.rows import Columns, read_rows
from unmask_training.data.sampler import Sampler
from unmask_training.data.templates import filled_templates
from unmask_training.encoder import load_encoder
from unmask_training.export import export
from unmask_training.loop import Loop, Stage, start_accelerator
from unmask_training.objectives.dual_encoder import DualEncoder
from unmask_training.reading_tables import build_tables
from unmask_training.recipe import Recipe

LEXICON = Path(__file__).parent / "lexicon.tsv"


def train(paths: Sequence[Path], out: Path, recipe: Recipe, columns: Columns) -> None:
    check_free(out)
    table = read_rows([*paths, *recipe.data.extra_rows], columns)
    if recipe.data.templates:
        table.rows += filled_templates(recipe.data.templates, recipe.seed)
    rows = map_labels(clean(table.rows, recipe.data), {})
    dataset = build_dataset(rows, LabelSet.of(rows, recipe.data.benign_labels), recipe.data, recipe.seed)
    print(dataset.summary(table.skipped), flush=True)
    accelerator = start_accelerator(recipe.loop)
    encoder, tokenizer = load_encoder(recipe.encoder, recipe.text.window_tokens)
    tables, lexicon = build_tables(), Lexicon.read(LEXICON)
    reader = PostReader(tokenizer, Revealer(tables, lexicon, recipe.text.rewrite), recipe.text)
    sampler = Sampler(dataset, recipe, reader, Augmenter(recipe.augment, lexicon, dataset))
    checkpoints = out.with_name(f"{out.name}.checkpoint")
    checkpoints.mkdir(parents=True, exist_ok=True)
    stage = Stage("training", DualEncoder(encoder, recipe.objective), sampler, recipe.loop, recipe.seed, checkpoints / "labelled.pt")
    Loop(stage, accelerator).run()
    print(export(out, encoder, tokenizer, tables, lexicon, dataset, recipe).markdown())
    shutil.rmtree(checkpoints)
