"""Proving the books against the gateway, the bank and a team's own figures."""
