"""Files, archives and sheets, whatever they hold."""
