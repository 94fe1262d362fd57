"""Monte Carlo studies (chapter 9)."""
