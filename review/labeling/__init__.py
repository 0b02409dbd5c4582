"""Reviews, seats and ratings. Nothing here knows what a judge said, which keeps rating blind."""
