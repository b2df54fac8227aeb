"""Arguments, tables and progress: the only code that prints."""
