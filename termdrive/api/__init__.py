"""The public Python API. Import its names from `termdrive` itself."""
