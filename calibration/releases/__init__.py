"""Is the new release better? Two releases or generators, compared as people would rate them."""
