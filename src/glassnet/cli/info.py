"""`glassnet info`"""

import json as json_text
from pathlib import Path


def info(model: Path, /, *, json: bool = False) -> None:
    """Print what a saved model says of itself.

    Parameters
    ----------
    model
        A file that `glassnet train` or `save` wrote.
    json
        Print it as JSON, with the scores under "metrics".
    """
    from glassnet.pipeline import info as pipeline

    print(json_text.dumps(pipeline.info(model), indent=2) if json else pipeline.info_text(model))
