"""The Dagster definitions: they describe and schedule the flow, and hold none of its logic."""
