"""What every layer needs, and no notebook names: loading MXNet, errors, files and paths."""
