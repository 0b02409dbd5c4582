"""The reviews that people have yet to finish: their order, their deadlines and who can take them."""
