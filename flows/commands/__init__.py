"""One module for each command. Each imports what it needs as it runs, since Prefect takes seconds to load."""

from rich.console import Console

console = Console(highlight=False)
