"""Compares a worker's code and libraries with the driver's."""

from pathlib import Path

from robustreviews._errors import first_line
from robustreviews.falsify._code import Code, code_digest, library_versions, module_path

# Taken at import, so that a long-running worker answers for the code that it has loaded.
WORKER_DIGEST = code_digest(Path(__file__).parent)


def code_differences(code: Code) -> list[str]:
    """Each way in which this environment is not the one that `code` describes."""
    differences = [
        f"{name} is {version} on the worker and {code.libraries[name]} on the driver"
        for name, version in library_versions(code.libraries).items()
        if version != code.libraries[name]
    ]
    if not code.shipped:
        try:
            if code_digest(module_path(code.module)) != code.digest:
                differences.append(f"the source of {code.module} is not the driver's")
        except Exception as error:
            differences.append(f"{code.module} cannot be found ({first_line(error)})")
    return differences
