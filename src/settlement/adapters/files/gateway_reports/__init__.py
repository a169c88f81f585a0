"""Gateways' reports. Each layout that we know is a mapping file in this folder."""
