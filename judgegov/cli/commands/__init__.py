"""One module a command. Each exposes `command` and is named after it, less a trailing underscore.

The database is running and migrated before a command's arguments are parsed, unless its module
sets `OPENS_DATABASE_ITSELF = True`.
"""
