"""Rewrites hilbertc/syntax/tables.json from the grammar. `make golden` runs this."""

from hilbertc.syntax import tables

if __name__ == "__main__":
    tables.STORED.write_text(tables.as_json(tables.worked_out()), encoding="utf-8")
