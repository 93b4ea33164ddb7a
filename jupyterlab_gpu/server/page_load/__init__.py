"""Makes JupyterLab's page load quickly through a tunnel."""

from typing import Any, Dict

from .cached_assets import CachedAssets
from .compression import compress_assets
from .early_kernel import start_kernel_early
from .preloading import preload_scripts

PageConfig = Dict[str, Any]


def speed_up_page(server: Any) -> None:
    """Hooks into each request for the page, after any hook of the user's own."""
    application = server.web_app
    compress_assets(application, server.base_url)
    assets = CachedAssets(application, server.base_url)
    users_hook = application.settings.get("page_config_hook") or (lambda _, config: config)

    def on_page(handler: Any, config: PageConfig) -> PageConfig:
        config = assets.use_in_page(handler, users_hook(handler, config))
        preload_scripts(handler, config)
        start_kernel_early(handler, server)
        return config

    application.settings["page_config_hook"] = on_page
