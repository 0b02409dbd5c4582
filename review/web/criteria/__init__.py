"""The criteria table: its versions, its draft and examples from cases."""
