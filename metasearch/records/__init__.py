"""Frozen results, which storage, reports and the layers above them share."""
