"""Reading tables and annotated corpora."""
