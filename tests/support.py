"""Ways into the product that many tests share."""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import polars as pl

from robustreviews import _derive
from robustreviews._config import Settings
from robustreviews._warehouse import Store, checks

ROOT = Path(__file__).resolve().parent.parent
COMMAND = [sys.executable, "-m", "robustreviews"]


def refreshed(data_dir, *paths, settings=None):
    """Load and derive, without Dagster."""
    from robustreviews._load import load

    settings = settings or Settings(data_dir=str(data_dir))
    store = Store(data_dir)
    with store.write() as transaction:
        _derive.declare_all(transaction)
        load(transaction, settings, [str(p) for p in paths], samples=False, progress=lambda _: None)
        for step in _derive.derivations():
            _derive.run(transaction, step, settings)
    return store


def derived(step, inputs, settings=None, previous=None):
    """Run one derivation. Tables are frames or lists of dicts; what is left out is empty or NULL."""
    with tempfile.TemporaryDirectory() as folder, Store(folder).write() as transaction:
        transaction.declare([*step.inputs, *step.outputs])
        for table, rows in {**inputs, **(previous or {})}.items():
            frame = rows if isinstance(rows, pl.DataFrame) else table.frame(rows)
            transaction.append(table, pl.concat([table.frame(), frame], how="diagonal_relaxed"))
        _derive.run(transaction, step, settings or Settings())
        return {table: transaction.frame(f"FROM {table.sql_name}") for table in step.outputs}


def violations(store):
    """Every broken rule of the schema, in words."""
    tables = _derive.tables()
    with store.read() as snapshot:
        return [
            f"{name}: {rule} fails for {count} rows"
            for name, table in tables.items()
            for broken in checks.violations(snapshot, table, tables).values()
            for rule, count in broken.items()
        ]


def run_cli(*args, cwd=None, env=None, status=0):
    """Run the command in a real process, and require an exit status (None for any)."""
    done = subprocess.run(
        [*COMMAND, *map(str, args)],
        cwd=cwd,
        env={**os.environ, **(env or {})},
        capture_output=True,
        text=True,
        check=False,
    )
    assert status in (None, done.returncode), f"exit {done.returncode}\n{done.stdout}{done.stderr}"
    return done


def query(data_dir, sql, *params):
    """Rows from the store's newest snapshot."""
    with Store(data_dir).read() as snapshot:
        return snapshot.rows(sql, params)


def pith_record(number, **changes):
    """A sample record, as the review of another paper."""
    record = json.loads(min((ROOT / "seeds").iterdir()).read_text(encoding="utf-8"))
    return {**record, "id": f"review-{number}", "arxiv_id": f"2601.{number:05}", **changes}
