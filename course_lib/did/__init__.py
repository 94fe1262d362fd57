"""Difference in differences with staggered adoption (chapters 6 to 8)."""
