"""The command line: a module for each verb, and all that touches the terminal or a signal.

A verb parses its arguments, calls the folders beside this one, and prints. main.py lists them.
"""
