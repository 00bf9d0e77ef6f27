# For Dagster's own commands. `robustreviews` copies these settings to DATA_DIR/dagster on first
# use, and both keep the history of runs there.
storage:
  custom:
    module: robustreviews._defs.storage
    class: DataFolderStorage

telemetry:
  enabled: false
nux:
  enabled: false

python_logs:
  python_log_level: INFO

# The steps log events. Capturing their output as well would start extra processes for each run.
compute_logs:
  module: dagster._core.storage.noop_compute_log_manager
  class: NoOpComputeLogManager

# The store's lock orders the writers. Room for several runs lets a refresh pass a long simulation.
concurrency:
  runs:
    max_concurrent_runs: 4

run_monitoring:
  enabled: true

retention:
  schedule:
    purge_after_days: 90
  sensor:
    purge_after_days:
      skipped: 1
      failure: 30
      success: 90
