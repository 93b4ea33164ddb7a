"""Decides whether a JupyterLab is new enough for the sidebar. Runs on Python 2.7 too.

    lab_version.py VERSION

As a script, the Python of `gpunb install` runs it to learn whether its own JupyterLab should serve
in place of that VERSION. It exits 0 if so.
"""

import sys


def fits_sidebar(version):  # type: (str) -> bool
    major = version.partition(".")[0]
    return major.isdigit() and int(major) >= 4


if __name__ == "__main__":
    if fits_sidebar(sys.argv[1]):
        sys.exit(1)
    # A home folder can be shared with a machine on which this Python cannot load its libraries.
    import ssl  # noqa: F401
