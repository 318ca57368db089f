"""From the journal to tables of numbers: measurements, geometric means and verdicts."""
