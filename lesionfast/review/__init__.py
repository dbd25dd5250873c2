"""The page on which people look through masks and mend them."""
