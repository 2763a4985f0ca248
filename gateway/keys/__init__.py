"""Rules that compare a record with earlier ones in its partition, and the memory that they need."""
