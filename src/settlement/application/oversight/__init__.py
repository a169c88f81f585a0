"""Telling operators what needs them."""
