"""Load paper reviews into DuckDB, analyse them, and run the experiments they propose.

The public modules are `falsify`, `testing` and `definitions`. Names that start with an
underscore are private.
"""

__version__ = "0.1.0"
