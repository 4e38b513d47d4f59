"""From video and poses to features. The libraries for both are extras, imported when first needed."""
