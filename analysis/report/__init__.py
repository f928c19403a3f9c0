"""The tables, figures and page that `analyze` writes."""
