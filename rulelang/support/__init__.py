"""What every layer uses: diagnostics, files, wording and progress."""
