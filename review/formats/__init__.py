"""Files in and out. Readers yield unchecked rows as a stream; nothing here touches the database."""
