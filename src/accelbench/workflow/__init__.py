"""What the rules need, and what their scripts share."""
