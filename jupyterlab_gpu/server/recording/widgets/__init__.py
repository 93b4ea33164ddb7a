"""Follows each kernel's ipywidgets, because a busy kernel cannot tell a page about them.

Their state is held in memory only. The record of cells gets their text.
"""
