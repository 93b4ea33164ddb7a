import time

PATIENCE = 90


def wait_for(condition, what, seconds=PATIENCE):
    """Polls `condition`, and returns its first true value.

    `what` is for the message on a timeout: text, or a function that gives it.
    """
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, (
            f"timed out waiting for {what() if callable(what) else what}"
        )
        time.sleep(0.05)
    return value
