"""The store: immutable Parquet parts, snapshots that list them, and one atomic publish."""

from robustreviews._warehouse.manifest import Part
from robustreviews._warehouse.parts import write_part
from robustreviews._warehouse.snapshot import Snapshot
from robustreviews._warehouse.store import Store
from robustreviews._warehouse.transaction import Transaction

__all__ = ["Part", "Snapshot", "Store", "Transaction", "write_part"]
