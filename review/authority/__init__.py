"""Who may decide alone (`state`), how a judge comes to (`gate`), and how it is stopped (`stops`)."""
