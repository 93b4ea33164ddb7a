"""Puts the terminal in raw mode for `gpunb shell`, so that even Ctrl-C reaches the job."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress

if sys.platform == "win32":
    import ctypes
    import msvcrt

    _VIRTUAL_TERMINAL_INPUT = 0x200
    _VIRTUAL_TERMINAL_OUTPUT = 0x1 | 0x2 | 0x4 | 0x8  # and no return added to a line feed
    _UTF_8 = 65001

    @contextmanager
    def raw_terminal() -> Iterator[None]:
        console = ctypes.windll.kernel32
        handles = [ctypes.c_void_p(msvcrt.get_osfhandle(descriptor)) for descriptor in (0, 1)]
        modes = [ctypes.c_uint32(), ctypes.c_uint32()]
        pages = console.GetConsoleCP(), console.GetConsoleOutputCP()
        raw = (_VIRTUAL_TERMINAL_INPUT, _VIRTUAL_TERMINAL_OUTPUT)
        for handle, mode, wanted in zip(handles, modes, raw, strict=True):
            console.GetConsoleMode(handle, ctypes.byref(mode))
            console.SetConsoleMode(handle, wanted)
        console.SetConsoleCP(_UTF_8)
        console.SetConsoleOutputCP(_UTF_8)
        try:
            yield
        finally:
            for handle, mode in zip(handles, modes, strict=True):
                console.SetConsoleMode(handle, mode)
            console.SetConsoleCP(pages[0])
            console.SetConsoleOutputCP(pages[1])

else:

    @contextmanager
    def raw_terminal() -> Iterator[None]:
        import termios
        import tty

        before = termios.tcgetattr(0)
        tty.setraw(0, termios.TCSADRAIN)
        try:
            yield
        finally:
            with suppress(termios.error):  # it may have closed
                termios.tcsetattr(0, termios.TCSADRAIN, before)
