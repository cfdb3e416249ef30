"""What users teach filterd, and how it reaches the judge."""
