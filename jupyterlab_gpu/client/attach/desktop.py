"""Shows a notice on this computer's desktop, by the program that its system has for that."""

import html
import logging
import os
import subprocess
import sys
from collections.abc import Mapping

from ...record import variables

log = logging.getLogger(__name__)

#: No program that shows a notice gets longer than this.
PATIENCE_SECONDS = 10
POWERSHELL = ("powershell.exe", "-NoProfile", "-NonInteractive", "-Command")
#: For `creationflags`, or the background process would flash a console.
NO_WINDOW: int = getattr(subprocess, "CREATE_NO_WINDOW", 0)

_SIGNS_OF_DESKTOP = ("DISPLAY", "WAYLAND_DISPLAY", "DBUS_SESSION_BUS_ADDRESS")
_APPLESCRIPT = """on run words_given
display notification (item 2 of words_given) with title (item 1 of words_given)
end run"""
# Windows shows a toast only for a program in the Start menu, so it goes under PowerShell's id.
_APP_ID = r"{1AC14E77-02E7-4E5D-B744-2EB1AE5198B7}\WindowsPowerShell\v1.0\powershell.exe"
_TOAST = "; ".join(
    [
        "$toasts = [Windows.UI.Notifications.ToastNotificationManager, Windows.UI.Notifications, "
        "ContentType = WindowsRuntime]",
        "$content = $toasts::GetTemplateContent("
        "[Windows.UI.Notifications.ToastTemplateType]::ToastText02)",
        "$lines = $content.GetElementsByTagName('text')",
        f"$lines.Item(0).AppendChild($content.CreateTextNode($env:{variables.TITLE}))",
        f"$lines.Item(1).AppendChild($content.CreateTextNode($env:{variables.MESSAGE}))",
        "$toast = [Windows.UI.Notifications.ToastNotification]::new($content)",
        f"$toasts::CreateToastNotifier('{_APP_ID}').Show($toast)",
    ]
)


def show(title: str, message: str) -> None:
    """Shows the notice, if there is a desktop. `title` must not begin with a dash."""
    if command := command_to_show(title, message, sys.platform, os.environ):
        try:
            subprocess.run(
                command,
                env={**os.environ, variables.TITLE: title, variables.MESSAGE: message},
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                timeout=PATIENCE_SECONDS,
                check=True,
                creationflags=NO_WINDOW,
            )
        except (OSError, ValueError, subprocess.SubprocessError) as error:
            log.debug("The desktop did not take a notice: %s", error)


def command_to_show(
    title: str, message: str, platform: str, environment: Mapping[str, str]
) -> list[str] | None:
    """The command that shows it. PowerShell gets the text from variables, never in its script."""
    if platform == "win32":
        return [*POWERSHELL, _TOAST]
    if platform == "darwin":
        return ["osascript", "-e", _APPLESCRIPT, title, message]
    if not any(map(environment.get, _SIGNS_OF_DESKTOP)):
        return None
    # notify-send reads backslash escapes in the body, and then the desktop reads markup.
    body = html.escape(message, quote=False).replace("\\", "\\\\")
    return ["notify-send", "--app-name=gpunb", "--", title, body]
