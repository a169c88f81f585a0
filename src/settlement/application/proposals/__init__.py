"""The one list of changes that need a second person, whichever context makes them."""
