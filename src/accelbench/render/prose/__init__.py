"""Every sentence about a result, made from the data. They are plain text."""
