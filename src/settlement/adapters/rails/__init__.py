"""Ways to pay sellers. The Korean transfer sheet is with the other tables, in `files`."""
