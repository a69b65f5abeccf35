"""`unmask classify`: a file of posts in, JSON Lines out, in constant memory."""

import json
import sys
import time
from collections import Counter, deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from queue import Queue
from threading import Thread

import click
from tqdm import tqdm

from unmask.cli import options
from unmask.cli.posts import FORMATS, InputPost, read_posts
from unmask.engine.moderator import Moderator
from unmask.engine.verdict import Verdict
from unmask.model.backend import Device

_POSTS_A_CHUNK = 256
_CHARACTERS_A_CHUNK = 200_000


@click.command()
@click.argument("file", type=click.Path(path_type=Path, allow_dash=True), default="-")
@options.model
@options.policy
@options.policy_name
@click.option("--lexicon", type=options.PATH, help="A table of terms to add to the model's lexicon.")
@click.option("--format", "form", type=click.Choice(FORMATS), help="By the file's ending, if not given. Standard input is text.")
@options.text_column
@options.device
def classify(
    file: Path,
    model: Path | None,
    policy: Path | None,
    policy_name: str,
    lexicon: Path | None,
    form: str | None,
    text_column: str | None,
    device: Device,
) -> None:
    """Classify a text, CSV or JSON Lines FILE, or standard input.

    Each line of output has the verdict's fields, the row's `line`, and the row itself as `input`. A row that cannot be read
    gets an `error` in their place, and the exit code is then 1.
    """
    moderator = Moderator.load(model, policy, lexicon=lexicon, device=device)
    moderator.judge(policy_name)
    actions: Counter[str] = Counter()
    labels: Counter[str] = Counter()
    started = time.monotonic()
    with tqdm(unit=" posts", mininterval=0.2 if sys.stderr.isatty() else 10, delay=1, leave=False) as progress:
        for chunk, verdicts in _classified(read_posts(file, form, text_column), moderator, policy_name):
            for post in chunk:
                if post.problem:
                    progress.write(f"line {post.line}: {post.problem}", sys.stderr)
                    actions["unread"] += 1
                    result = {"error": post.problem}
                else:
                    verdict = next(verdicts)
                    actions[verdict.action] += 1
                    labels[verdict.label] += verdict.flagged
                    result = verdict.to_dict()
                sys.stdout.write(json.dumps({"line": post.line, "input": post.cells, **result}) + "\n")
            sys.stdout.flush()
            progress.update(len(chunk))
    counts = ", ".join(f"{actions[action]} {action}" for action in ("allow", "review", "block", "unread"))
    flagged = ", ".join(f"{count} {label}" for label, count in labels.most_common() if count)
    click.echo(f"{actions.total()} rows in {time.monotonic() - started:.1f} s: {counts}. Flagged: {flagged or 'none'}", err=True)
    sys.exit(bool(actions["unread"]))


def _classified(
    posts: Iterable[InputPost], moderator: Moderator, policy: str
) -> Iterator[tuple[list[InputPost], Iterator[Verdict]]]:
    """Two chunks are under way at once, so that one is read while the other is encoded."""
    running: deque[tuple[list[InputPost], Future[list[Verdict]]]] = deque()
    with ThreadPoolExecutor(2) as pool:
        for chunk, more_wait in _chunks(posts):
            running.append((chunk, pool.submit(moderator.classify, [post.text for post in chunk if not post.problem], policy)))
            while len(running) > (2 if more_wait else 0):
                done, verdicts = running.popleft()
                yield done, iter(verdicts.result())


def _chunks(posts: Iterable[InputPost]) -> Iterator[tuple[list[InputPost], bool]]:
    """Whatever has arrived, and whether more posts wait, so that a slow pipe's posts are answered as they come."""
    arrived: Queue[InputPost | BaseException | None] = Queue(2 * _POSTS_A_CHUNK)

    def read() -> None:
        try:
            for post in posts:
                arrived.put(post)
            arrived.put(None)
        except BaseException as error:
            arrived.put(error)

    Thread(target=read, daemon=True).start()
    chunk: list[InputPost] = []
    characters = 0
    while isinstance(item := arrived.get(), InputPost):
        chunk.append(item)
        characters += len(item.text)
        more_wait = not arrived.empty()
        if not more_wait or len(chunk) == _POSTS_A_CHUNK or characters >= _CHARACTERS_A_CHUNK:
            yield chunk, more_wait
            chunk, characters = [], 0
    yield chunk, False
    if item:
        raise item
