"""Names the page's large and late scripts in its headers, so that they are fetched at once.

The page learns of each only from the one before, which costs a round trip each time.
"""

import glob
import os
from typing import Any, Dict, Iterator
from urllib.parse import quote


def preload_scripts(handler: Any, config: Dict[str, Any]) -> None:
    for url in _scripts(handler.extensionapp, config):
        handler.add_header("Link", f"<{quote(url, safe='/:@?=%')}>; rel=preload; as=script")


def _scripts(app: Any, config: Dict[str, Any]) -> Iterator[str]:
    """The large one comes last, as all that is behind it in the tunnel must wait for it."""
    yield from _own_scripts(app, config, "main")
    for extension in config.get("federated_extensions", ()):
        yield f"{config['fullLabextensionsUrl']}/{extension['name']}/{extension['load']}"
    yield from _own_scripts(app, config, "*_core")


def _own_scripts(app: Any, config: Dict[str, Any], stem: str) -> Iterator[str]:
    for folder in app.static_paths:
        for path in glob.glob(os.path.join(glob.escape(folder), f"{stem}.*.js")):
            name = os.path.basename(path)
            yield f"{config['fullStaticUrl']}/{name}?v={name.split('.')[1]}"
