"""Posts on which a continued model is held to its old verdicts. They need no labels."""

from collections.abc import Callable
from random import Random

from unmask.reading.lexicon import Lexicon
from unmask_training.data.dataset import Dataset
from unmask_training.data.loading import read_data
from unmask_training.data.rows import Columns, read_rows
from unmask_training.recipes.recipe import DEFAULT_RECIPE, Recipe

_MOST_ROWS = 30_000


def rehearsal_texts(recipe: Recipe, dataset: Dataset, lexicon: Lexicon, say: Callable[[str], None]) -> list[str]:
    random = Random(recipe.seed)
    if recipe.data.rehearsal:
        rows = read_rows(recipe.data.rehearsal, Columns(need_labels=False)).rows
    elif DEFAULT_RECIPE.is_file():
        rows = read_data([], Recipe.load("default"), Columns()).rows
    else:
        say("""rehearsing on made-up posts: for real ones, pass --set 'data.rehearsal=["CLONE/data/rows"]'""")
        words = [word for row in dataset.training for word in row.text.split()]
        watched = [*lexicon.watch_words * 4, *(entry.text for entry in lexicon.foreign)]
        return [" ".join([*random.choices(words, k=4), each, *random.choices(words, k=2)]) for each in watched]
    return random.sample([row.text for row in rows], min(len(rows), _MOST_ROWS))
