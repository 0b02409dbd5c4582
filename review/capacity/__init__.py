"""How much review work is coming, and whether the present people can finish it in time."""
