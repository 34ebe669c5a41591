"""The `iggy` command. Commands import their heavy parts late, so that help is instant."""
