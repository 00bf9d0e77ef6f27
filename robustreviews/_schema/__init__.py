"""Table and column declarations, from which DDL, comments, checks and lineage all follow."""

from robustreviews._schema.derivation import Derivation, Inputs, derive, query, view
from robustreviews._schema.table import Column, Table

__all__ = ["Column", "Derivation", "Inputs", "Table", "derive", "query", "view"]
