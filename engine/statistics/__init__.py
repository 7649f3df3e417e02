"""The figures of accuracy that training and reader studies share."""
