"""The licences that go with an export."""

import re
import shutil
from pathlib import Path
from typing import TYPE_CHECKING

from ssvae.features.encoder.licence import licence_of

if TYPE_CHECKING:
    from ssvae.models.model import Model

# Not LICENSE and NOTICE: an export may go in a project's folder, which has its own.
LICENCE_FILE, NOTICE_FILE = "LICENSE.ssvae.txt", "NOTICE.ssvae.txt"
_OURS = f"""\
This model was exported by ssvae. The code that runs it (the graph, or predict.py and runtime/)
is part of ssvae, and is under the Apache License 2.0: see {LICENCE_FILE}.

"""
_UNKNOWN = "unknown: no model card that states one was found. Check before you pass this on."
_IN_HUB_CACHE = re.compile(r"models--([^/]+)/snapshots/")


def write_notices(model: "Model", folder: Path) -> None:
    shutil.copyfile(Path(__file__).with_name("LICENSE"), folder / LICENCE_FILE)
    fit = model.record.ensemble
    tuned = fit.fine_tuning.encoder if fit and fit.fine_tuning else None
    use = "holds the weights of" if "encoder" in model.parts else "was trained with the help of"
    notice = "".join(
        f"It {use} a pretrained encoder, which has a licence of its own.\n"
        f"Encoder: {_public_name(name)}\n"
        f"Licence: {licence_of(name) or _UNKNOWN}\n"
        for name in dict.fromkeys([model.settings.named_encoder, tuned])
        if name
    )
    notice = notice or "It holds no pretrained encoder.\n"
    (folder / NOTICE_FILE).write_text(_OURS + notice, "utf-8", "replace")


def _public_name(name: str) -> str:
    """The rest of a folder's path would tell of the user's machine."""
    if cached := _IN_HUB_CACHE.search(name):
        return cached[1].replace("--", "/")
    is_path = Path(name).is_absolute() or name.count("/") > 1 or Path(name).is_dir()
    return Path(name).resolve().name if is_path else name
