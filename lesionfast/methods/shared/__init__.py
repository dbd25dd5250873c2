"""What several methods share: preparation, finishing, and the marks that callers make."""
