"""`unmask unpack`: a copy of a model that other libraries can open."""

import shutil
from pathlib import Path

import click

from unmask.cli import options
from unmask.encoders import weights
from unmask.model import folder


@click.command()
@options.model
@click.option("--out", type=options.PATH, required=True, help="The model folder to write.")
def unpack(model: Path | None, out: Path) -> None:
    """Copy a model with its weights in float16, which transformers' AutoModel.from_pretrained opens."""
    packed = folder.ModelFolder.open(model)
    with folder.staged(out) as path:
        for name in (*packed.manifest.sha256, folder.CARD):
            if (packed.path / name).is_file():
                shutil.copyfile(packed.path / name, path / name)
        weights.unpack(path)
        folder.seal(path, packed.manifest, packed.prototypes)
    click.echo(f"Wrote {out}")
