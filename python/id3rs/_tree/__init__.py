"""`Tree`, with a module for each group of its methods."""
