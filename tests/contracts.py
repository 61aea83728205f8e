"""A contract for import-linter, which `make lint` runs. pyproject.toml has the settings."""

import sys

from importlinter import Contract, ContractCheck, fields, output


class StandardLibrary(Contract):
    """A package imports only itself, the standard library, and what is `allowed`."""

    package = fields.StringField()
    allowed = fields.SetField(subfield=fields.StringField())

    def check(self, graph, verbose):
        known = {self.package, *self.allowed, *sys.stdlib_module_names}
        strays = [
            f"{module} -> {imported}"
            for module in sorted({self.package, *graph.find_descendants(self.package)})
            for imported in sorted(graph.find_modules_directly_imported_by(module))
            if imported.partition(".")[0] not in known
        ]
        return ContractCheck(kept=not strays, metadata={"strays": strays})

    def render_broken_contract(self, check):
        for line in check.metadata["strays"]:
            output.print_error(line)
