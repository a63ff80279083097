#!/bin/bash
# The examples in the docs give the output that they show.
cd "$(dirname "$0")/.." || exit 1
exec python3 tests/lib/pages.py docs/tutorial.md docs/cookbook.md docs/language.md docs/formats.md \
    docs/commands.md docs/adapters.md docs/databases.md
