"""Start those processes warm, confined and metered."""
