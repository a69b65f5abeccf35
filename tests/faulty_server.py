"""`unmask serve` with an encoder that misbehaves on certain words. Its arguments are the gate's path and the settings as JSON.

A batch with "patience" waits until the gate file exists, so that tests can hold the queue still with no guess at timing.
"""

import json
import sys
import time
from pathlib import Path

import numpy as np

from unmask.api.workers import serve
from unmask.serving.reloading import load_moderator
from unmask.serving.settings import Settings


def load_faulty(settings):
    moderator = load_moderator(settings)
    encode = moderator.backend.encode
    ids = {word: moderator.reader.read(word).windows[0].ids[1] for word in ("patience", "explode", "nothing")}

    def faulty(rows):
        tokens = {token for row in rows for token in row}
        while ids["patience"] in tokens and not Path(sys.argv[1]).exists():
            time.sleep(0.005)
        if ids["explode"] in tokens:
            raise RuntimeError("a message that quotes the post: explode")
        encoded = encode(rows)
        return encoded._replace(cosines=encoded.cosines * np.nan) if ids["nothing"] in tokens else encoded

    moderator.backend.encode = faulty
    return moderator


if __name__ == "__main__":
    serve(Settings(port=0, device="cpu", threads=1, cache_rows=0, **json.loads(sys.argv[2])), load_faulty)
