"""Reviews that people have yet to finish: their order, their deadlines, and the capacity to meet them."""
