"""Metrics, health checks, the API and the console."""
