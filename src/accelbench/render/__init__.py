"""From numbers to what people read: figures, tables, the paper and the page."""
