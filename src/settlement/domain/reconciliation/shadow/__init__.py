"""Our settlements beside a team's own figures, and why they differ."""
