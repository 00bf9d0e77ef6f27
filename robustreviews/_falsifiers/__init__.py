"""The built-in falsifiers: a package per paper."""
