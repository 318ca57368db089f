"""report.html: one page that needs neither TeX nor a network."""
