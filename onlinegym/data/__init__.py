"""Reads users' tables, and turns their rows into rounds that use only the past."""
