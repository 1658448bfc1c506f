"""Celery workers, and the servers that they need."""

BROKER_VARIABLE = "PANCANCER_BROKER"
