"""Decides whether a JupyterLab is new enough for the sidebar. Runs on Python 2.7 too.

`private_replaces`, in scripts/find-jupyter.sh, has the same rule.
"""


def fits_sidebar(version):  # type: (str) -> bool
    major = version.partition(".")[0]
    return major.isdigit() and int(major) >= 4
