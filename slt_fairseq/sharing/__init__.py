"""Bringing models in from SignJoey, describing them, and handing them on."""
