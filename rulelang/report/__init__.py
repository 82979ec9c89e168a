"""What is told and shown of a model: summaries of its data, plots, the report and the reference."""
