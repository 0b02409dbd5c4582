"""Say which criterion a judge answers for, and what passes on its scale. The assigned judges form the team."""
