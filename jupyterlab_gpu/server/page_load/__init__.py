"""Makes JupyterLab's page load quickly through a tunnel."""

from typing import Any, Dict

from .cached_assets import CachedAssets
from .compression import compress_assets
from .early_kernel import EarlyKernel
from .preloading import preload_scripts

PageConfig = Dict[str, Any]


def speed_up_page(server: Any) -> None:
    """Hooks into each request for the page, after any hook of the user's own."""
    application = server.web_app
    compress_assets(application, server.base_url)
    assets, early_kernel = CachedAssets(server), EarlyKernel(server)
    users_hook = application.settings.get("page_config_hook") or (lambda _, config: config)

    def on_page(handler: Any, config: PageConfig) -> PageConfig:
        config = assets.use_in_page(handler, users_hook(handler, config))
        preload_scripts(handler, config)
        early_kernel.start_for(handler)
        handler.set_header("Cache-Control", "no-store")  # the page itself holds the token
        return config

    application.settings["page_config_hook"] = on_page
