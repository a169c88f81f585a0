"""The rules by which our books are held against what outsiders say."""
