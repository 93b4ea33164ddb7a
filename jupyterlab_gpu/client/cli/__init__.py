"""The command line, and all that touches the terminal or a signal.

main.py is the entry point, verbs/ has the verbs, and the other modules are what they share.
"""
