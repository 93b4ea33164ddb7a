def timed(kernel, code):
    """What it says, and the fields of its result."""
    text = kernel.run(code).said
    return text, kernel.evaluate("_._asdict()")
