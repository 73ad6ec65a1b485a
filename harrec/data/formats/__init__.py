"""The files of annotation tools. Each format has one module, and one line in `catalog.FORMATS`."""
