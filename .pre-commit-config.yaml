# The tools come from .venv (scripts/setup test,lint), so they are the versions that CI runs.
repos:
  - repo: local
    hooks:
      - id: ruff
        name: ruff check
        entry: .venv/bin/ruff check --fix --force-exclude
        language: system
        types: [python]
      - id: ruff-format
        name: ruff format
        entry: .venv/bin/ruff format --force-exclude
        language: system
        types: [python]
      - id: import-linter
        name: import direction
        entry: .venv/bin/lint-imports
        language: system
        files: ^iggy/.*\.py$
        pass_filenames: false
      - id: mypy
        name: mypy
        entry: .venv/bin/mypy
        language: system
        files: ^iggy/.*\.py$
        pass_filenames: false
