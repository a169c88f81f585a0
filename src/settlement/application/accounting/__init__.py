"""Statements, explanations, tax figures and the monthly close."""
