"""Puts an output that is not plain text into words."""

from .run import Content

#: The display of a widget, whose state lives only as long as its kernel.
WIDGET_VIEW = "application/vnd.jupyter.widget-view+json"
#: How the display ids begin that we give to widgets, so as to keep their text up to date.
WIDGET_DISPLAY = "gpunb-widget-"


def in_words(content: Content) -> str:
    """An error's traceback, or a display's text. A picture is named."""
    if "ename" in content:
        lines = content.get("traceback") or [f"{content['ename']}: {content.get('evalue')}"]
        return "\n".join(map(str, lines))
    data = content.get("data") or {}
    pictures = [f"[{kind}]" for kind in data if kind.startswith("image/")]
    words = [str(data["text/plain"])] if "text/plain" in data else []
    return " ".join(pictures + words) or f"[{', '.join(data)}]"
