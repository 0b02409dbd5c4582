"""Readers of files. They yield unchecked rows as a stream; nothing here touches the database."""
