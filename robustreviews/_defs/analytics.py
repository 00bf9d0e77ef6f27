"""An asset for each derived table."""

from collections.abc import Iterator

import dagster as dg

from robustreviews import _derive
from robustreviews._defs import tables
from robustreviews._defs.resources import Warehouse
from robustreviews._schema import Derivation


def derived_assets() -> Iterator[dg.AssetsDefinition]:
    return map(_assets, _derive.derivations())


def _assets(step: Derivation) -> dg.AssetsDefinition:
    kinds = {"duckdb", "parquet"} if step.stored else {"duckdb"}
    version = _derive.code_version(step)

    @dg.multi_asset(
        name=f"derive_{step.name}",
        specs=[
            tables.spec(table, inputs=step.inputs, kinds=kinds, code_version=version)
            for table in step.outputs
        ],
        check_specs=tables.check_specs(step.outputs),
        can_subset=True,
    )
    def derive(context: dg.AssetExecutionContext, warehouse: Warehouse) -> tables.Results:
        with warehouse.run.writing() as transaction:
            recomputed = _derive.run(transaction, step, warehouse.run.settings)
            found = tables.results(context, transaction, step.outputs, {"recomputed": recomputed})
        yield from found
        warehouse.run.end_step(context)

    return derive
