"""Users' files: read cells, write cells."""
