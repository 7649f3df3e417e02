"""Classifiers: their patches, views, aggregation, explanations and limits of trust."""
