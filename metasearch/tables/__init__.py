"""Reading, encoding and writing the tables that people really have."""
